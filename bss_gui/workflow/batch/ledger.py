from bss_gui.workflow.batch.manifest import Outcome as Outcome  # MOVED
