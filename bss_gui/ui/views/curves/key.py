from bss_gui.ui.views.curves.legend import Curve  # noqa: F401  MOVED
