import gc

import pytest
from PySide6.QtCore import QCoreApplication, QSettings, QStandardPaths, QThread
from PySide6.QtWidgets import QApplication, QFileDialog

from bss_gui.ui.shell.main_window import MainWindow
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.theme import apply_theme
from tests.ui.windows import dispose


@pytest.fixture(autouse=True)
def isolated_window_state(qapp, tmp_path_factory, monkeypatch):
    """Keeps the user's settings out of reach, and fails a test that leaves a thread running."""
    home = tmp_path_factory.mktemp("home")
    QCoreApplication.setOrganizationName("bss-gui-tests")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(home))
    monkeypatch.setattr(QStandardPaths, "writableLocation", lambda _: str(home))
    # How many passes of the event loop a redraw takes must not depend on the machine's speed.
    monkeypatch.setattr("bss_gui.ui.widgets.refresh.MAX_BATCH_SECONDS", float("inf"))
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


@pytest.fixture
def window(qtbot):
    window = MainWindow()
    window.resize(1366, 740)
    window.show()
    window.activateWindow()
    qtbot.waitUntil(lambda: QApplication.activeWindow() is window)
    yield window
    dispose(qtbot, window)


@pytest.fixture
def answer_file_dialogs(monkeypatch):
    """Call it with paths, and the next file dialogs are answered with them."""

    def answer(*paths):
        names = [str(path) for path in paths]
        monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (names, ""))
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: "".join(names[:1]))
        monkeypatch.setattr(QFileDialog, "exec", lambda _: bool(names))
        monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: names)

    return answer
