from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QMessageBox

import bss_gui
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.ui.dialogs.export_dialog import ExportDialog
from tests.io.samples import contents, result_of, save_nifti

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def result(rng):
    return result_of(Dataset(rng.random((4, 6, 7)), name="Scan"), rng.random((3, 6, 7)))


@pytest.fixture
def show(qtbot):
    alive = []

    def shown(result, folder=None):
        alive.append(dialog := ExportDialog(result))
        qtbot.addWidget(dialog)
        dialog.show()
        if folder:
            dialog.folder_edit.selectAll()
            qtbot.keyClicks(dialog.folder_edit, str(folder))
        return dialog

    yield shown


def untick(qtbot, dialog, row):
    dialog.source_list.setCurrentRow(row)
    qtbot.keyClick(dialog.source_list, Qt.Key.Key_Space)


def answer(qtbot, dialog, text):
    qtbot.mouseClick(dialog.accept_button, LEFT)
    (button,) = [each for each in dialog.findChild(QMessageBox).buttons() if each.text() == text]
    qtbot.mouseClick(button, LEFT)


def formats(dialog):
    return [dialog.format_box.itemData(i) for i in range(dialog.format_box.count())]


def test_the_choices_are_the_arguments_of_export(qtbot, show, result, tmp_path):
    dialog = show(result, tmp_path / "out")
    untick(qtbot, dialog, 1)
    qtbot.keyClicks(dialog.format_box, "MAT")
    qtbot.mouseClick(dialog.shares_button, LEFT)
    assert "shares.mat" in dialog.summary.text()
    qtbot.keyClick(dialog.folder_edit, Qt.Key.Key_Return)
    assert dialog.result() == QDialog.DialogCode.Accepted and not dialog.folder.exists()
    assert dialog.options == {
        "format": "mat",
        "sources": [1, 3],
        "shares": True,
        "overwrite": False,
    }
    assert bss_gui.export(result, dialog.folder, **dialog.options)[0] == tmp_path / "out/shares.mat"
    assert show(result).folder == tmp_path / "out"


def test_the_suggested_folder_is_new_and_named_after_no_data(qtbot, show, result, tmp_path):
    qtbot.mouseClick(show(result, tmp_path / "Earlier results").accept_button, LEFT)
    assert show(result).folder == tmp_path / "BSS results"
    (tmp_path / "BSS results").mkdir()
    assert show(result).folder == tmp_path / "BSS results 2"


def test_it_says_why_it_cannot_export(qtbot, show, result, tmp_path):
    (tmp_path / "file").touch()
    dialog = show(result, tmp_path / "file")
    assert not dialog.accept_button.isEnabled() and "a file" in dialog.summary.text()
    dialog = show(result, tmp_path)
    for row in range(3):
        untick(qtbot, dialog, row)
    assert not dialog.accept_button.isEnabled() and "one source" in dialog.summary.text()


def test_formats_suit_the_data_and_dicom_warns_of_patient_details(qtbot, show, result):
    signals = result_of(Dataset(np.ones((2, 9))), np.ones((2, 9)))
    assert formats(show(signals)) == ["csv", "edf", "wav", "npz", "mat"]
    assert "dicom" not in formats(show(result))
    dialog = show(
        replace(
            result,
            inputs=replace(result.inputs, data=replace(result.data, origin=Origin(format="DICOM"))),
        )
    )
    assert dialog.privacy.text().startswith("No patient details")
    qtbot.keyClicks(dialog.format_box, "DICOM")
    assert "patient's name" in dialog.privacy.text()


@pytest.mark.parametrize(
    ("text", "accepted", "name", "overwrite"),
    [
        ("Cancel", False, "out", False),
        ("Keep both", True, "out 2", False),
        ("Replace", True, "out", True),
    ],
)
def test_it_asks_before_replacing(qtbot, show, result, tmp_path, text, accepted, name, overwrite):
    bss_gui.export(result, tmp_path / "out")
    dialog = show(result, tmp_path / "out")
    answer(qtbot, dialog, text)
    assert dialog.isVisible() != accepted and bool(dialog.result()) == accepted
    assert (dialog.folder, dialog.options["overwrite"]) == (tmp_path / name, overwrite)


def test_it_stays_open_rather_than_replace_an_input(qtbot, show, tmp_path, rng):
    data = bss_gui.load(save_nifti(tmp_path / "sources.nii.gz", rng.random((3, 4, 2, 2))))
    dialog, before = show(result_of(data, data.values), tmp_path), contents(tmp_path)
    answer(qtbot, dialog, "Replace")
    assert dialog.isVisible() and contents(tmp_path) == before
    assert any("part of the input" in box.text() for box in dialog.findChildren(QMessageBox))
