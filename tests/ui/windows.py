"""Driving the whole main window."""

import nibabel as nib
import numpy as np
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QMessageBox

from bss_gui.ui.state.worker import Worker

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
OBLIQUE = np.array([[-2, 0.2, 0, 30], [0.2, 2, 0, -20], [0, 0, 5, 7], [0, 0, 0, 1]])


def calm(qtbot, window):
    """Wait until no worker runs and every view is drawn."""
    for _ in range(4):
        while any(worker.busy for worker in window.findChildren(Worker)):
            qtbot.waitUntil(
                lambda: not any(worker.busy for worker in window.findChildren(Worker)),
                timeout=60_000,
            )
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def dispose(qtbot, window):
    for dialog in window.findChildren(QDialog):
        dialog.reject()
    window.document.mark_saved(window.document.workspace, None)
    window.close()
    qtbot.waitUntil(lambda: not window.isVisible(), timeout=60_000)
    window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def press(qtbot, window, keys):
    window.activateWindow()
    qtbot.waitUntil(lambda: QApplication.activeWindow() is window)
    QTest.keySequence(window, QKeySequence(keys))
    calm(qtbot, window)


def shown(window, kind=QMessageBox):
    (dialog,) = [dialog for dialog in window.findChildren(kind) if dialog.isVisible()]
    return dialog


def answer(qtbot, window, label):
    """Press a button of the open message box, and return what it said."""
    box = shown(window)
    text = box.text()
    (button,) = [button for button in box.buttons() if button.text().replace("&", "") == label]
    QTest.mouseClick(button, LEFT)
    calm(qtbot, window)
    return text


def click_item(view, item, double=False):
    view.scrollToItem(item)
    point = view.visualItemRect(item).center()
    QTest.mouseClick(view.viewport(), LEFT, PLAIN, point)
    if double:
        QTest.mouseDClick(view.viewport(), LEFT, PLAIN, point)


def write_scan(path, seed=0):
    """Five channels of 24 × 20 × 4 voxels that mix three sources."""
    rng = np.random.default_rng(seed)
    sources = np.maximum(rng.normal(size=(24, 20, 4, 3)), 0)
    mixtures = 100 * sources @ (rng.random((3, 5)) + np.eye(3, 5))
    nib.save(nib.Nifti1Image(mixtures.astype("f4"), OBLIQUE), path)
    return path


def open_scan(qtbot, window, folder, separated=False):
    window.opening.open([path := write_scan(folder / "scan.nii")])
    calm(qtbot, window)
    if separated:
        press(qtbot, window, "Ctrl+R")
    return path
