from bss_gui.ui.panels.run_summary import evidence_table  # noqa: F401  MOVED
