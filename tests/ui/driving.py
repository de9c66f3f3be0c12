"""Driving the window as a user does."""

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import bss_gui
from bss_gui.methods.default import default_method
from bss_gui.workflow.workspace import Workspace

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier


def settle(qtbot, document):
    """Wait for the worker, then for the redraws that follow."""
    qtbot.waitUntil(lambda: not document.worker.busy, timeout=60_000)
    for _ in range(3):
        QApplication.processEvents()


def open_example(qtbot, document, name, **settings):
    data = bss_gui.example(name)
    document.open(Workspace(data, default_method(data), settings, reference=data.truth))
    document.commands.separate()
    settle(qtbot, document)


def at(figure, box, x, y):
    """The point of a figure's viewport at which a view box shows (x, y)."""
    return figure.mapFromScene(box.mapViewToScene(QPointF(x, y)))


def pixel(image_grid, row, column, tile=0):
    """Where a sheet shows a pixel, counted as it lies on the screen."""
    return at(image_grid, image_grid.boxes[tile], column + 0.5, row + 0.5)


def stroke(image_grid, *pixels, button=LEFT, modifier=PLAIN):
    """Drag through these pixels of the first picture, or click a single one."""
    points = [pixel(image_grid, *each) for each in pixels]
    QTest.mousePress(image_grid.viewport(), button, modifier, points[0])
    for point in points[1:]:
        # QTest's own moves have no modifier.
        where = QPointF(point), QPointF(image_grid.viewport().mapToGlobal(point))
        move = QMouseEvent(QEvent.Type.MouseMove, *where, Qt.MouseButton.NoButton, button, modifier)
        QApplication.sendEvent(image_grid.viewport(), move)
    QTest.mouseRelease(image_grid.viewport(), button, modifier, points[-1])
    QApplication.processEvents()


def hover(figure, point):
    QTest.mouseMove(figure.viewport(), point)
    QApplication.processEvents()


def click(figure, point, button=LEFT):
    hover(figure, point)
    QTest.mouseClick(figure.viewport(), button, PLAIN, point)
    QApplication.processEvents()


def drag(figure, points, button=LEFT, release=True):
    hover(figure, points[0])
    QTest.mousePress(figure.viewport(), button, PLAIN, points[0])
    for point in points[1:]:
        hover(figure, point)
    if release:
        QTest.mouseRelease(figure.viewport(), button, PLAIN, points[-1])
    QApplication.processEvents()
