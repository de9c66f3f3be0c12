from bss_gui.workflow.measure.request import constants_for  # noqa: F401  MOVED
