"""Draws the program's icon as a bitmap, for the bundle and the installer."""

from pathlib import Path

from PIL import Image
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

SVG = Path(__file__).resolve().parents[1] / "resources" / "icons" / "bss-gui.svg"


def draw_icon(path: Path) -> None:
    """Write the format that the suffix names. Pillow gives an ICO file all the usual sizes."""
    reader = QImageReader(str(SVG))
    reader.setScaledSize(QSize(512, 512))
    image = reader.read()
    if image.isNull():
        raise SystemExit(f"The icon could not be drawn: {reader.errorString()}")
    Image.fromqimage(image).save(path)
