"""The import dialog, driven by mouse and keyboard on tiny files."""

import threading
import time
from dataclasses import asdict

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

import bss_gui
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.load_options import AmbiguousInput
from bss_gui.core.progress import report_progress
from bss_gui.ui.dialogs.importing.dialog import ImportDialog
from tests.io.formats.dicom.scanner import echoes, volumes, write_series

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def settle(qtbot):
    return lambda dialog: qtbot.waitUntil(lambda: not dialog.progress.isVisible(), timeout=20_000)


@pytest.fixture
def dialog_for(qtbot, settle):
    def show(path, **options):
        try:
            data = bss_gui.load(path, **options)
            dialog = ImportDialog([path], data)
        except AmbiguousInput as error:
            dialog = ImportDialog([path], error)
        qtbot.addWidget(dialog)
        dialog.open()
        settle(dialog)
        dialog.grab()
        return dialog

    return show


@pytest.fixture
def opened(qtbot):
    def press_open(dialog):
        with qtbot.waitSignal(dialog.accepted, timeout=20_000):
            QTest.mouseClick(dialog.accept_button, LEFT)
        again = bss_gui.load(dialog.data.origin.paths, **asdict(dialog.data.origin.options))
        np.testing.assert_array_equal(again.values, dialog.data.values)
        return dialog.data

    return press_open


def click_row(view, index):
    view.scrollToItem(view.item(index))
    QApplication.processEvents()
    QTest.mouseClick(view.viewport(), LEFT, pos=view.visualItemRect(view.item(index)).center())


def type_in(dialog, option, text):
    editor = dialog.form.editors[option]
    assert editor.isVisible()
    dialog.activateWindow()
    editor.setFocus()
    editor.selectAll()
    QTest.keyClicks(editor, text)
    QTest.keyClick(editor, Qt.Key.Key_Return)


def shown_fields(dialog):
    return {name for name, editor in dialog.form.editors.items() if editor.isVisible()}


@pytest.fixture
def study(tmp_path):
    values = volumes(channels=2)
    write_series(tmp_path, values[:1], series=1, SeriesDescription="A", EchoTime=9, FlipAngle=70)
    write_series(tmp_path, values[1:], series=2, SeriesDescription="B", EchoTime=90, FlipAngle=9)
    write_series(tmp_path, volumes(1), series=3, SeriesDescription="<b>Other", PatientID="X")
    return values


def test_ticked_series_become_the_channels(tmp_path, study, dialog_for, settle, opened):
    dialog = dialog_for(tmp_path)
    series = dialog.boxes["series"].list
    assert not dialog.accept_button.isEnabled()
    assert not series.item(0).icon().isNull()
    click_row(series, 0)
    click_row(series, 1)
    settle(dialog)
    assert dialog.summary.text().startswith("2 channels of 5 × 4 × 2")
    assert "<b>Other: not chosen" in dialog.notes.toPlainText()
    click_row(dialog.channels.list, 1)
    assert set(dialog.preview.image.image.ravel()) == set(study[1, 1].ravel())
    data = opened(dialog)
    np.testing.assert_array_equal(data.stored, study)
    assert data.origin.options.series == ("1", "2")


def test_an_error_shows_inline_and_goes_with_its_cause(tmp_path, study, dialog_for, settle):
    dialog = dialog_for(tmp_path)
    QTest.mouseClick(dialog.boxes["series"].all_button, LEFT)
    settle(dialog)
    assert "different patients" in dialog.status.text() and "--" not in dialog.status.text()
    assert not dialog.accept_button.isEnabled()
    click_row(dialog.boxes["series"].list, 2)
    settle(dialog)
    assert "differ" not in dialog.status.text()
    assert dialog.accept_button.isEnabled()


def test_a_guess_that_stands_is_not_read_again(tmp_path, dialog_for, settle, opened):
    def tags(c, z):
        return echoes(c // 2, z) | {"ImageType": ["ORIGINAL", "PRIMARY", "MP"[c % 2]]}

    write_series(tmp_path, values := volumes(channels=4), tags)
    dialog = dialog_for(tmp_path)
    given = dialog.data
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bss_gui, "load", None)
        QTest.keyClick(dialog.boxes["component"].list, Qt.Key.Key_Return)
    assert dialog.result() == QDialog.DialogCode.Accepted and dialog.data is given
    dialog = dialog_for(tmp_path)
    click_row(dialog.boxes["component"].list, 1)
    settle(dialog)
    np.testing.assert_array_equal(opened(dialog).stored, values[1::2])


def test_variable_and_channel_axis(tmp_path, rng, dialog_for, settle, opened):
    small = rng.random((8, 9, 4))
    np.savez(tmp_path / "a.npz", small=small, large=rng.random((3, 40, 40)))
    dialog = dialog_for(tmp_path / "a.npz")
    assert set(dialog.boxes) == {"variable"}
    click_row(dialog.boxes["variable"].list, 1)
    settle(dialog)
    click_row(dialog.boxes["channel_axis"].list, 0)
    settle(dialog)
    np.testing.assert_array_equal(opened(dialog).values, small)


def test_image_size_is_typed(tmp_path, rng, dialog_for, settle, opened):
    np.save(tmp_path / "a.npy", rng.random((3, 240)))
    dialog = dialog_for(tmp_path / "a.npy")
    type_in(dialog, "image_size", "7, 7")
    settle(dialog)
    assert "7 × 7" in dialog.status.text() and not dialog.accept_button.isEnabled()
    type_in(dialog, "image_size", "4 60")
    settle(dialog)
    assert opened(dialog).grid == (4, 60)


def test_order_ticks_and_times(tmp_path, dialog_for, opened):
    write_series(tmp_path, values := volumes(channels=4))
    dialog = dialog_for(tmp_path)
    assert shown_fields(dialog) == {"channel_times", "axis_kind"} and not dialog.boxes
    QTest.mouseClick(dialog.channels.reverse_button, LEFT)
    QTest.mouseClick(dialog.channels.down_button, LEFT)
    click_row(dialog.channels.list, 3)
    QTest.keyClick(dialog.channels.list, Qt.Key.Key_Space)
    type_in(dialog, "channel_times", "1 2 3 4")
    assert "4 times for 3 channels" in dialog.status.text()
    assert not dialog.accept_button.isEnabled()
    type_in(dialog, "channel_times", "7:7:21")
    QTest.keyClicks(dialog.form.editors["axis_kind"], "Echo")
    data = opened(dialog)
    np.testing.assert_array_equal(data.stored, values[[2, 3, 1]])
    assert data.axis == ChannelAxis("echo_time", (7, 14, 21))


def test_channels_that_were_left_out_can_come_back(tmp_path, dialog_for, opened):
    write_series(tmp_path, values := volumes(), echoes)
    dialog = dialog_for(tmp_path, channel_order=[3, 1])
    assert dialog.channels.list.item(2).text() == "TE 20 ms"
    click_row(dialog.channels.list, 2)
    QTest.keyClick(dialog.channels.list, Qt.Key.Key_Space)
    np.testing.assert_array_equal(opened(dialog).stored, values[[2, 0, 1]])


def test_decimal_mark_and_sampling_rate(tmp_path, qtbot, dialog_for, settle, opened):
    (tmp_path / "a.tsv").write_text("a\tb\n1,234\t17\n987\t2,500\n12\t5\n")
    dialog = dialog_for(tmp_path / "a.tsv")
    click_row(dialog.boxes["decimal_mark"].list, 1)
    settle(dialog)
    assert shown_fields(dialog) == {
        "sample_rate",
        "first_column",
        "channel_axis",
        "channel_times",
        "axis_kind",
    }
    type_in(dialog, "sample_rate", "fast")
    assert "must be a number" in dialog.status.text() and dialog.isVisible()
    type_in(dialog, "sample_rate", "250")
    assert "250 Hz" in dialog.summary.text()
    dialog.grab()
    data = opened(dialog)
    assert (data.sample_rate, data.values[0, 0]) == (250, 1.234)


def test_cancel_stops_the_reading(tmp_path, study, qtbot, dialog_for, monkeypatch):
    dialog, started = dialog_for(tmp_path), threading.Event()

    def endless(paths, **options):
        started.set()
        while True:
            report_progress(0.5, "Reading")
            time.sleep(0.005)

    monkeypatch.setattr(bss_gui, "load", endless)
    click_row(dialog.boxes["series"].list, 0)
    qtbot.waitUntil(started.is_set)
    assert dialog.progress.isVisible()
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    qtbot.waitUntil(lambda: not dialog.worker.busy)
    assert dialog.data is None and not dialog.isVisible()
