import gc

import pytest
from PySide6.QtCore import QCoreApplication, QSettings, QStandardPaths, QThread
from PySide6.QtWidgets import QApplication

from bss_gui.ui.document import Document
from bss_gui.ui.theme import apply_theme


@pytest.fixture(autouse=True)
def isolated_window_state(qapp, tmp_path_factory, monkeypatch):
    """Keeps the user's settings out of reach, and fails a test that leaves a thread running."""
    home = tmp_path_factory.mktemp("home")
    QCoreApplication.setOrganizationName("bss-gui-tests")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(home))
    monkeypatch.setattr(QStandardPaths, "writableLocation", lambda _: str(home))
    apply_theme("light")
    # The collector must not free Qt objects from a worker's thread.
    gc.disable()
    yield
    running = [
        thread
        for widget in QApplication.topLevelWidgets()
        for thread in widget.findChildren(QThread)
        if thread.isRunning()
    ]
    gc.collect(1)
    gc.enable()
    assert not running


@pytest.fixture
def document(qtbot):
    document = Document()
    yield document
    document.worker.stop()
