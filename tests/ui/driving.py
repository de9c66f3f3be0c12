"""Driving the window as a user does."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import bss_gui
from bss_gui.workflow.examples import EXAMPLES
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
    document.open(Workspace(data, EXAMPLES[name].method, settings, reference=data.truth))
    document.commands.separate()
    settle(qtbot, document)


def at(figure, box, x, y):
    """The point of a figure's viewport at which a view box shows (x, y)."""
    return figure.mapFromScene(box.mapViewToScene(QPointF(x, y)))


def hover(figure, point):
    QTest.qWait(15)  # pyqtgraph drops moves that come faster than 100 a second.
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
