from bss_gui.core.sample_axis import Event  # noqa: F401  MOVED
