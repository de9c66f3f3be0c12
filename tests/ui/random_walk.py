"""A user who clicks, drags and types at random, and does not wait for runs to end."""

import random
from collections import Counter

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QApplication,
    QComboBox,
    QDialog,
    QGraphicsView,
    QLineEdit,
    QMainWindow,
    QMessageBox,
    QTabBar,
)
from shiboken6 import isValid

from bss_gui.ui.views.images.scale_editor import ScaleEditor
from bss_gui.ui.views.polytope.canvas import PolytopeCanvas

Key, Button = Qt.Key, Qt.MouseButton
KEYS = [Key.Key_Up, Key.Key_Down, Key.Key_Left, Key.Key_Right, Key.Key_Space, Key.Key_Return]
KEYS += [Key.Key_Escape, Key.Key_End, Key.Key_2, Key.Key_Less, Key.Key_Backspace]
CLICKABLE = QAbstractButton, QAbstractSlider, QTabBar, QAbstractItemView, QComboBox, QLineEdit
# These would end the walk, or write to the home folder.
AVOIDED = {"Quit", "Export", "Batch"}
# Among so many actions, chance alone would seldom open these.
TOOLS = ["Measure", "Add a tissue", "Figure", "Region from a map", "Remove sources"]


def walk(window, seed, steps):
    """Returns how often it met each kind of thing."""
    dice, met, document = random.Random(seed), Counter(), window.document
    document.runs_changed.connect(lambda: met.update(["changes of runs"]))
    document.regions_changed.connect(lambda: met.update(["drawings"]))
    document.view.preview_model_changed.connect(lambda: met.update(["corner moves"]))
    for _ in range(steps):
        while popup := QApplication.activePopupWidget():
            if isinstance(popup, ScaleEditor) and dice.random() < 0.8:
                met["colour edits"] += 1
                dice.choice([_operate, _drag])(dice, popup)
            else:
                popup.close()
        dialogs = [dialog for dialog in window.findChildren(QDialog) if dialog.isVisible()]
        met["steps during work"] += document.worker.busy
        if dialogs and (dialogs[-1].isModal() or dice.random() < 0.6):
            met[type(dialogs[-1]).__name__] += 1
            _use_dialog(dice, dialogs[-1])
        elif window.document.run is None and dice.random() < 0.3:
            window.menus.actions["Separate" if window.document.data else "Head phantom"].trigger()
        else:
            dice.choice([_trigger, _operate, _operate, _drag, _drag])(dice, window)
        QTest.qWait(dice.choice([0, 0, 5, 30]))
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    return met


def _use_dialog(dice, dialog):
    if isinstance(dialog, QMessageBox):
        assert dialog.objectName() != "unexpected", dialog.detailedText()
        dice.choice(dialog.buttons()).click()
    elif dialog.windowTitle().startswith(tuple(AVOIDED)):
        dialog.reject()
    else:
        dice.choice([_operate, _drag, lambda *_: dialog.accept()])(dice, dialog)


def _trigger(dice, window):
    names = TOOLS if dice.random() < 0.3 else [n for n in window.menus.actions if n != "Quit"]
    window.menus.actions[dice.choice(names)].trigger()


def _pick(dice, parent, kinds):
    found = [
        w for kind in kinds for w in parent.findChildren(kind) if w.isVisible() and w.isEnabled()
    ]
    # A button's menu would wait for a click that never comes.
    found = [w for w in found if not (hasattr(w, "menu") and w.menu())]
    return dice.choice(found) if found else None


def _point(dice, widget):
    return QPoint(dice.randrange(widget.width() + 1), dice.randrange(widget.height() + 1))


def _corner(dice, view):
    """Chance alone would hardly ever hit a corner of the polytope."""
    if isinstance(view, PolytopeCanvas) and view.loaded_scene and dice.random() < 0.6:
        pane = dice.choice([pane for pane in view.panes if pane.isVisible()])
        place = dice.choice(list(pane.handles().values()))
        return view.mapFromScene(pane.mapToScene(*place))
    return None


def _operate(dice, parent):
    if widget := _pick(dice, parent, CLICKABLE):
        if dice.random() < 0.4 or isinstance(widget, QComboBox):
            QTest.keyClick(widget, dice.choice(KEYS))
        else:
            target = widget.viewport() if isinstance(widget, QAbstractItemView) else widget
            QTest.mouseClick(target, Button.LeftButton, pos=_point(dice, target))


def _drag(dice, parent):
    if view := _pick(dice, parent, (QGraphicsView,)):
        target = view.viewport()
        button = dice.choice([Button.LeftButton] * 4 + [Button.MiddleButton, Button.RightButton])
        QTest.mouseMove(target, point := _corner(dice, view) or _point(dice, target))
        QTest.mousePress(target, button, pos=point)
        for _ in range(dice.randrange(4)):
            QTest.qWait(11)
            if not isValid(target):  # Its dialog has ended with its work.
                return
            QTest.mouseMove(target, point := _point(dice, target))
        if isinstance(parent, QMainWindow) and dice.random() < 0.25:
            _trigger(dice, parent)  # A shortcut, with the button still down.
            QTest.qWait(5)
        if isValid(target):  # The shortcut may have closed the tool that it was part of.
            QTest.mouseRelease(target, button, pos=point)
            QTest.keyClick(view, dice.choice(KEYS))
