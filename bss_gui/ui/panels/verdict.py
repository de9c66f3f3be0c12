from bss_gui.ui.panels.run_summary import RunSummary as Verdict  # noqa: F401  MOVED
