from bss_gui.workflow.measure.measurement import methods_text  # noqa: F401  MOVED
