"""MOVED to bitmaps.py."""

from bss_gui.io.formats.bitmaps import png_bytes  # noqa: F401  MOVED
