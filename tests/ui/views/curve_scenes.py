"""Runs whose curves are known, and ways to work the views that show them."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import bss_gui
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.ui.state.worker import Worker
from bss_gui.workflow.workspace import Workspace
from tests.ui.driving import LEFT, PLAIN, settle

SECONDS = np.arange(11) * 10.0
CURVES = np.transpose(
    [np.interp(SECONDS, [20, 40, 100], [0.25, 1, 0.7]), np.interp(SECONDS, [20, 100], [0.5, 1])]
)


def two_tissues():
    """Eight rows of one tissue over eight of another, but for one mixed pixel at (3, 4)."""
    maps = np.zeros((2, 16, 16))
    maps[0, :8], maps[1, 8:], maps[1, 3, 4] = 400, 200, 400
    axis = ChannelAxis("time", tuple(SECONDS.tolist()))
    return Dataset(np.tensordot(CURVES, maps, 1), axis=axis, spacing=(2, 2))


def open_run(qtbot, document, data=None, mixing=CURVES, **settings):
    data = data or two_tissues()
    document.open(Workspace(data))
    everywhere = np.ones(data.grid, bool)
    model = NonNegativeModel(mixing)
    document.add_run(bss_gui.separate(data, model=model, fit_mask=everywhere, **settings))
    settle(qtbot, document)


def shown(qtbot, view, height=240):
    qtbot.addWidget(view)
    view.resize(500, height)
    view.show()
    qtbot.waitExposed(view)
    caught_up(qtbot, view)
    return view


def caught_up(qtbot, view):
    """Wait for the view's own sums and redraws, and paint it."""
    quiet = 0
    while quiet < 2:
        settle(qtbot, view.document)
        busy = is_computing(view)
        quiet = 0 if busy else quiet + 1
        if busy:
            qtbot.waitUntil(lambda: not is_computing(view))
    view.grab()


def is_computing(view):
    return any(worker.busy for worker in view.findChildren(Worker))


def tick(qtbot, view, box):
    QTest.mouseClick(box, LEFT, PLAIN, box.rect().adjusted(8, 8, 0, 0).topLeft())
    caught_up(qtbot, view)


def export(view, entry):
    menu = view.export.menu()
    menu.popup(view.export.mapToGlobal(view.export.rect().bottomLeft()))
    action = next(action for action in menu.actions() if action.text() == entry)
    QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(action).center())


def pasted():
    return [line.split("\t") for line in QApplication.clipboard().text().splitlines()]


def cells(table):
    columns = range(table.columnCount())
    return [[table.item(row, i).text() for i in columns] for row in range(table.rowCount())]


def turn_wheel(figure, point, notches):
    turned = QPointF(0, 120 * notches).toPoint()
    screen = QPointF(figure.viewport().mapToGlobal(point))
    buttons, phase = Qt.MouseButton.NoButton, Qt.ScrollPhase.NoScrollPhase
    event = QWheelEvent(QPointF(point), screen, turned * 0, turned, buttons, PLAIN, phase, False)
    QApplication.sendEvent(figure.viewport(), event)
