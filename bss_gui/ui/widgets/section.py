from bss_gui.ui.widgets.controls import Section  # noqa: F401  MOVED
from bss_gui.ui.widgets.controls import clear_children as emptied  # noqa: F401  MOVED
from bss_gui.ui.widgets.controls import scroll_area as scrolling  # noqa: F401  MOVED
