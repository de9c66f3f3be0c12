"""Closing and starting while files are being written or work waits to be recovered."""

import shutil
import threading

import pytest

import bss_gui
from bss_gui.core.errors import BssError
from bss_gui.ui.dialogs.export_dialog import ExportDialog
from bss_gui.ui.widgets.messages import state_folder
from tests.ui.windows import answer, calm, open_scan, press, shown, write_scan


@pytest.fixture
def held_export(qtbot, window, tmp_path, monkeypatch):
    """An export of saved work to `out`, which waits until the event is set."""
    go, export = threading.Event(), bss_gui.export

    def held(*arguments, **options):
        go.wait(20)
        return export(*arguments, **options)

    monkeypatch.setattr(bss_gui, "export", held)
    open_scan(qtbot, window, tmp_path, separated=True)
    window.document.mark_saved(window.document.workspace, None)
    press(qtbot, window, "Ctrl+E")
    shown(window, ExportDialog).folder_edit.setText(str(tmp_path / "out"))
    shown(window, ExportDialog).accept_button.click()
    yield go
    go.set()


def test_closing_waits_for_an_export(qtbot, window, tmp_path, held_export):
    assert not window.close()
    assert "once the files are written" in window.status.currentMessage()
    held_export.set()
    qtbot.waitUntil(lambda: not window.isVisible())
    assert (tmp_path / "out" / "sources.nii.gz").is_file()


def test_an_export_that_fails_keeps_the_window_open(qtbot, window, tmp_path, held_export):
    window.close()
    (tmp_path / "out").write_text("in the way")
    held_export.set()
    calm(qtbot, window)
    assert "out" in answer(qtbot, window, "OK")
    assert window.isVisible()


def test_cancelling_the_export_keeps_the_window_open(qtbot, window, held_export):
    window.close()
    window.status.cancel.click()
    held_export.set()
    calm(qtbot, window)
    assert window.isVisible()


def test_a_write_that_ended_before_cancel_is_reported_as_done(qtbot, document):
    written, done = threading.Event(), []
    document.worker.start("Saving", lambda: written.set(), done.append, writes=True)
    assert written.wait(20)
    document.worker.cancel()
    qtbot.waitUntil(lambda: not document.worker.busy)
    assert done == [None]


def test_after_a_failed_save_closing_asks_again(
    qtbot, window, tmp_path, answer_file_dialogs, monkeypatch
):
    def full(*_, **__):
        raise BssError("The disk is full.")

    open_scan(qtbot, window, tmp_path, separated=True)
    monkeypatch.setattr("bss_gui.workflow.storage.project.save_project", full)
    answer_file_dialogs(tmp_path / "work.bssproj")
    window.close()
    answer(qtbot, window, "Save")
    assert "full" in answer(qtbot, window, "OK")
    window.close()
    assert "Save your work" in answer(qtbot, window, "Cancel")
    assert window.isVisible()


def test_a_recovery_copy_is_written_while_a_job_runs(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path)
    window.saving.timer.setInterval(0)
    finish = threading.Event()
    window.document.worker.start("Separating", lambda: finish.wait(60))
    try:
        window.document.apply_edit(mask=window.document.data.stored[0] > 0)
        folder = state_folder() / "recovery"
        qtbot.waitUntil(lambda: any(folder.glob("[!.]*.bssproj")), timeout=20_000)
        assert window.document.worker.busy
    finally:
        finish.set()
    calm(qtbot, window)


def test_other_data_cannot_arrive_while_files_are_written(window, held_export):
    assert not window.workbench.data.options.isEnabled()


@pytest.mark.parametrize(
    ("reply", "name", "kept"),
    [("Recover", "scan", True), ("Discard", "other", False), ("Ask me next time", "other", True)],
)
def test_a_file_named_at_the_start_waits_for_the_question_of_recovery(
    qtbot, window, tmp_path, answer_file_dialogs, reply, name, kept
):
    open_scan(qtbot, window, tmp_path, separated=True)
    answer_file_dialogs(tmp_path / "work.bssproj")
    press(qtbot, window, "Ctrl+S")
    press(qtbot, window, "Ctrl+W")
    (folder := state_folder() / "recovery").mkdir(exist_ok=True)
    shutil.copy(tmp_path / "work.bssproj", crashed := folder / "crashed.bssproj")
    window.offer_recovery([write_scan(tmp_path / "other.nii")])
    calm(qtbot, window)
    assert window.document.data is None
    assert "instead of opening other.nii" in answer(qtbot, window, reply)
    assert window.document.data.name == name
    assert crashed.exists() == kept
