import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from benchmarks import quantities_cases as cases
from bss_gui.core.dataset import Dataset
from bss_gui.ui.dialogs.measure.dialog import MeasureDialog
from bss_gui.ui.views.numbers import NumbersView
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.workspace import Workspace
from tests.ui.views.curve_scenes import cells, export, pasted
from tests.ui.windows import LEFT, answer, calm, shown


@pytest.fixture
def subject(qtbot, window):
    subject = cases.perfusion(size=32)
    bare = cases.scan(subject.data.stored, "time", subject.data.axis.values, flip_angle=20)
    window.document.open(Workspace(bare, settings={"n_sources": 3}))
    calm(qtbot, window)
    return subject


def ask(qtbot, window, model):
    window.menus.actions["Measure"].trigger()
    dialog = shown(window, MeasureDialog)
    choose(dialog.model, model)
    return dialog


def choose(box, start):
    box.showPopup()
    row = box.findText(start, Qt.MatchFlag.MatchStartsWith)
    box.view().setCurrentIndex(box.model().index(row, 0))
    QTest.keyClick(box.view(), Qt.Key.Key_Return)


def type_in(qtbot, dialog, name, text):
    field = dialog.constants.editors[name]
    dialog.activateWindow()
    field.setFocus()
    qtbot.waitUntil(field.hasFocus)
    field.selectAll()
    QTest.keyClicks(field, text)


def measure(qtbot, window, dialog):
    QTest.mouseClick(dialog.accept_button, LEFT)
    calm(qtbot, window)
    assert [box.text() for box in window.findChildren(QMessageBox)] == []
    return window.document.workspace.measurements


def test_from_a_scan_to_ktrans_with_the_missing_constant_typed(qtbot, window, subject):
    dialog = ask(qtbot, window, "Extended Tofts")
    assert "from the files" in dialog.constants.editors["flip_angle"].placeholderText()
    assert dialog.accept_button.text() == "Separate and measure"
    assert not measure(qtbot, window, dialog)
    assert "Repetition time" in dialog.problem.text()
    type_in(qtbot, dialog, "repetition_time", "0.004")
    assert not measure(qtbot, window, dialog)
    type_in(qtbot, dialog, "repetition_time", "4")
    (found,) = measure(qtbot, window, dialog)
    assert window.document.run.result.settings["n_sources"] == 3
    view = window.findChild(NumbersView)
    assert view.isVisible()
    assert cells(view.table)[-1][0] == "Median of map"
    assert "this is the artery" in view.notes.toPlainText()
    export(view, "Copy numbers")
    np.testing.assert_allclose(
        [float(r[1] or "nan") for r in pasted()[1:]], found.sources["ktrans"]
    )
    QTest.mouseClick(view.show_aif, LEFT)
    assert subject.fractions[0][window.document.view.position] > 0.9
    QTest.mouseClick(view.remove, LEFT)
    calm(qtbot, window)
    assert "Press Measure" in view.notes.toPlainText()


def test_a_region_is_the_artery_and_t1_a_file_without_any_separation(
    qtbot, window, subject, tmp_path, answer_file_dialogs
):
    names, voxels = ("<b>Aorta", "Lesion"), subject.fractions > 0.99
    window.document.apply_edit(
        regions=tuple(Region(n, "#ff0000", voxels[i]) for i, n in enumerate(names))
    )
    np.save(tmp_path / "t1.npy", np.full((32, 32), 1200.0))
    dialog = ask(qtbot, window, "Extended Tofts")
    choose(dialog.aif, "Region “<b>Aorta")
    answer_file_dialogs()
    choose(dialog.t1, "A map or scan from files")
    assert dialog.t1.currentText() == "One value"
    answer_file_dialogs(tmp_path / "t1.npy")
    choose(dialog.t1, "A map or scan from files")
    assert not dialog.constants.editors["t10"].isVisible()
    type_in(qtbot, dialog, "repetition_time", "4")
    (found,) = measure(qtbot, window, dialog)
    assert window.document.run is None
    view = window.findChild(NumbersView)
    name, ktrans, *_ = cells(view.table)[1]
    assert (name, float(ktrans.split(" ± ")[0])) == ("Lesion", pytest.approx(0.5, rel=0.15))
    assert "<b>Aorta" in view.notes.toPlainText()
    window.document.open(window.document.workspace)
    (again,) = measure(qtbot, window, ask(qtbot, window, "Extended Tofts"))
    assert again is not found
    assert again.request.t10_map is found.request.t10_map
    np.testing.assert_array_equal(again.maps["ktrans"], found.maps["ktrans"])


def test_only_what_suits_the_scan_is_offered(qtbot, window, subject):
    dialog = ask(qtbot, window, "Uptake")
    assert dialog.model.findData("t2") < 0
    assert not dialog.aif.isVisible()
    dialog.reject()
    window.document.open(Workspace(Dataset(subject.data.stored)))
    window.menus.actions["Measure"].trigger()
    assert "frames in time, echoes" in answer(qtbot, window, "OK")


def test_models_are_offered_for_the_kept_channels_only(qtbot, window):
    b_values = np.array([0, 50, 400, 800.0])
    window.document.open(Workspace(cases.scan(np.exp(-b_values / 1000), "b_value", b_values)))
    calm(qtbot, window)
    for left_out, labels in {(): ["ADC", "IVIM"], (2,): ["ADC"], (1, 2, 3): []}.items():
        window.document.set_setting("leave_out", left_out)
        window.menus.actions["Measure"].trigger()
        dialog = shown(window, MeasureDialog)
        assert [dialog.model.itemText(i) for i in range(dialog.model.count())] == labels
        assert dialog.accept_button.isEnabled() == bool(labels)
        assert ("Tick more" in dialog.problem.text()) == (not labels)
        dialog.reject()


def test_saturation_recovery_asks_for_its_delay_and_shows_defaults(qtbot, window, subject):
    dialog = ask(qtbot, window, "Extended Tofts")
    editors = dialog.constants.editors
    assert dialog.frameGeometry().height() < 700
    choose(editors["sequence"], "Saturation recovery")
    assert editors["saturation_delay"].isVisible() and not editors["flip_angle"].isVisible()
    type_in(qtbot, dialog, "field_strength", "3\t")
    assert editors["blood_t1"].placeholderText() == "1650, typical at 3 T"
    assert not measure(qtbot, window, dialog)
    assert "Saturation delay" in dialog.problem.text()


def test_any_source_can_be_the_aif_and_clicks_plot_the_fit(qtbot, window, subject):
    document, corner = window.document, np.zeros(subject.data.grid, bool)
    corner[12:20, 12:20] = True
    document.update(regions=(Region("Centre", "#ff0000", corner),))
    document.commands.separate()
    calm(qtbot, window)
    # The source that enhances least at first is never the automatic choice.
    mixing = document.result.mixing
    slowest = int((mixing[: len(mixing) // 3].max(0) / mixing[0]).argmin())
    dialog = ask(qtbot, window, "Tofts")
    choose(dialog.aif, f"Source {slowest + 1}")
    type_in(qtbot, dialog, "repetition_time", "4")
    (found,) = measure(qtbot, window, dialog)
    assert (document.result.sources[:, found.aif_voxels].argmax(0) == slowest).all()

    view = window.findChild(NumbersView)
    qtbot.waitUntil(lambda: view.table.rowCount() == 5)
    cell = view.table.visualItemRect(view.table.item(3, 0))
    QTest.mouseClick(view.table.viewport(), LEFT, pos=cell.center())
    qtbot.waitUntil(lambda: bool(view.fit.figure.curves))
    data, _, aif = view.fit.figure.curves
    np.testing.assert_allclose(data.values, found.frames.values[:, corner].mean(1), rtol=1e-5)
    plasma = aif.values * view.fit.figure.aif_axis.scale
    np.testing.assert_allclose(plasma, found.setup.aif.plasma)

    document.view.move_to((14, 9))
    qtbot.waitUntil(lambda: view.fit.figure.curves[0].name == "Voxel")
    np.testing.assert_allclose(view.fit.figure.curves[0].values, found.frames.values[:, 14, 9])
