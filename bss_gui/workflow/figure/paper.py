"""MOVED to canvas.py."""

from bss_gui.workflow.figure.canvas import Rect as Area  # noqa: F401  MOVED
from bss_gui.workflow.figure.canvas import open_canvas as paper  # noqa: F401  MOVED
