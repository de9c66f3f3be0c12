"""Saves or copies a view as a high-resolution image, on a white background and without cursors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QSizeF, Qt
from PySide6.QtGui import QImage, QPageSize, QPainter, QPalette, QPdfWriter
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.atomic import replacing
from bss_gui.ui.widgets.messages import show_error
from bss_gui.ui.widgets.paths import ask_new_file
from bss_gui.ui.widgets.refresh import redraw_pending_views
from bss_gui.ui.widgets.theme import THEMES

SCREEN_DPI = 96
PRINT_SCALE = 4  # Pixels of a saved image per pixel of the screen.


@contextmanager
def _light_theme(view: QWidget) -> Iterator[None]:
    view.setPalette(THEMES["light"].palette())
    redraw_pending_views(view.window())
    try:
        yield
    finally:
        view.setPalette(QPalette())


def _draw(view: QWidget, device: QImage | QPdfWriter, scale: int) -> None:
    with _light_theme(view), QPainter(device) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        view.draw(painter)  # type: ignore[attr-defined]


def render_image(view: QWidget) -> QImage:
    image = QImage(view.size() * PRINT_SCALE, QImage.Format.Format_RGB32)
    image.fill(Qt.GlobalColor.white)
    _draw(view, image, PRINT_SCALE)
    dots_per_metre = round(PRINT_SCALE * SCREEN_DPI / 0.0254)
    image.setDotsPerMeterX(dots_per_metre)
    image.setDotsPerMeterY(dots_per_metre)
    return image


def _displayed_dataset(widget: QWidget | None) -> Dataset | None:
    """Return the dataset of the nearest ancestor with a `document`, to protect its input files.

    Only the study window has no such ancestor, and it has no data open.
    """
    while widget is not None and not hasattr(widget, "document"):
        widget = widget.parentWidget()
    return None if widget is None else widget.document.data


def save_view_image(view: QWidget, path: Path) -> None:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if path.suffix.lower() == ".pdf":
        writer = QPdfWriter(buffer)
        writer.setResolution(SCREEN_DPI)
        writer.setPageSize(QPageSize(QSizeF(view.size()) / SCREEN_DPI, QPageSize.Unit.Inch))
        writer.setPageMargins(QMarginsF())
        _draw(view, writer, 1)
    elif path.suffix.lower() == ".png":
        render_image(view).save(buffer, "PNG")  # type: ignore[call-overload]
    else:
        raise BssError(f"Pictures are saved as .png or .pdf, and {path.name} is neither.")
    with replacing(path, inputs=_displayed_dataset(view) or ()) as temporary:
        temporary.write_bytes(buffer.data().data())


def copy_view_image(view: QWidget) -> None:
    QApplication.clipboard().setImage(render_image(view))


def ask_to_save_view_image(view: QWidget) -> None:
    kinds = {"PNG picture": [".png"], "PDF drawing": [".pdf"]}
    if path := ask_new_file(view, "Save picture", view.accessibleName().lower(), kinds):
        try:
            save_view_image(view, path)
        except BssError as error:
            show_error(view.window(), "Saving the picture", error)


def add_image_actions(menu: QMenu, view: QWidget) -> None:
    menu.addAction("Copy picture", lambda: copy_view_image(view))
    menu.addAction("Save picture…", lambda: ask_to_save_view_image(view))
