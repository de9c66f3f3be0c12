from bss_gui.methods.sampling.even import mean_curve  # noqa: F401  MOVED
