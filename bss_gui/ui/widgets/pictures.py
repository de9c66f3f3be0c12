from bss_gui.ui.widgets.image_export import render_image as picture_of  # noqa: F401  MOVED
