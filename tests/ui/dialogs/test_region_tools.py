import numpy as np
import pytest
from bss_gui.ui.dialogs.regions.classes import ClassesDialog
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox, QLineEdit

from bss_gui.ui.dialogs.regions.form import choose
from bss_gui.ui.dialogs.regions.region_dialog import RegionDialog
from bss_gui.ui.dialogs.regions.tool import ToolDialog
from bss_gui.workflow.regions.steps import FillHoles, LargestPart, Threshold
from tests.ui.windows import LEFT, PLAIN, calm, click_item, press, shown
from tests.workflow.regions.scenes import CORE, GRID, RIM, SPECK, separated, with_region

OK, ENTER = QDialogButtonBox.StandardButton.Ok, Qt.Key.Key_Return


@pytest.fixture
def document(qtbot, window):
    window.document.open(separated(mask=np.ones(GRID, bool)))
    calm(qtbot, window)
    return window.document


@pytest.fixture
def dialog(qtbot, window, document):
    QTest.mouseClick(window.workbench.regions.from_map, LEFT)
    calm(qtbot, window)
    dialog = shown(window, RegionDialog)
    choose(dialog.form.map, "source/1")
    calm(qtbot, window)
    return dialog


def retype(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)


def previewed(document):
    (highlight,) = document.view.highlights.values()
    return highlight.read(document.view.plane()) > 0


def finish(qtbot, window, dialog):
    QTest.mouseClick(dialog.buttons.button(OK), LEFT)
    qtbot.waitUntil(lambda: not any(tool.is_open for tool in window.findChildren(ToolDialog)))
    calm(qtbot, window)


def test_a_typed_threshold_previews_and_can_be_undone(qtbot, window, document, dialog):
    document.view.set_slice_index(2)
    np.testing.assert_array_equal(previewed(document), document.view.plane().cut(RIM | SPECK))
    assert dialog.status.text() == "0.738 mL"
    retype(dialog.form.limits.low, "150,5")
    retype(dialog.form.name, "Tumour")
    choose(dialog.form.parts, "largest")
    dialog.form.fill.click()
    finish(qtbot, window, dialog)  # Before the preview has caught up.
    (region,) = document.workspace.regions
    assert region.name == "Tumour"
    assert region.steps == (Threshold("source/1", 150.5), LargestPart(), FillHoles())
    np.testing.assert_array_equal(region.voxels, RIM | CORE)
    assert not document.view.highlights and document.region_editor.tool == "cursor"
    press(qtbot, window, "Ctrl+Z")
    assert not document.workspace.regions


def test_the_threshold_can_be_dragged(qtbot, window, document, dialog):
    limits = dialog.form.limits
    figure = limits.histogram

    def at(value):
        return figure.mapFromScene(figure.plot.vb.mapViewToScene(QPointF(value, 3)))

    QTest.mouseMove(figure.viewport(), at(limits.limits[0]))
    QTest.mousePress(figure.viewport(), LEFT, PLAIN, at(limits.limits[0]))
    for value in (130, 150, 180):
        QTest.qWait(15)  # pyqtgraph drops moves that come faster.
        QTest.mouseMove(figure.viewport(), at(value))
    QTest.mouseRelease(figure.viewport(), LEFT, PLAIN, at(180))
    assert limits.limits == (pytest.approx(180, abs=3), None)


@pytest.mark.parametrize(("text", "complaint"), [("1e9", "no voxel"), ("x", "not a number")])
def test_a_useless_threshold_is_explained(qtbot, window, document, dialog, text, complaint):
    retype(dialog.form.limits.low, text)
    calm(qtbot, window)
    assert complaint in dialog.status.text()
    assert not dialog.buttons.button(OK).isEnabled() and not document.view.highlights


def test_a_click_grows_through_the_slices(qtbot, window, document, dialog):
    choose(dialog.form.method, "click")
    calm(qtbot, window)
    assert "Click" in dialog.status.text()
    document.view.picked.emit((2, 5, 5), False, "channel/3")
    calm(qtbot, window)
    assert dialog.status.text() == "0.72 mL"
    document.view.picked.emit((2, 18, 22), True, "source/0")
    finish(qtbot, window, dialog)
    np.testing.assert_array_equal(document.workspace.regions[0].voxels, RIM | SPECK)


def test_regions_combine_with_the_mask(qtbot, window, document, dialog):
    choose(dialog.form.method, "dominated")
    choose(dialog.form.source, 1)
    choose(dialog.form.outcome, "subtract")
    finish(qtbot, window, dialog)
    np.testing.assert_array_equal(document.workspace.mask, ~(RIM | SPECK))


def test_refining_adds_to_the_steps(qtbot, window, document):
    document.region_editor.add_regions(
        with_region(document.workspace, "A", Threshold("share/1", 50)).regions
    )
    calm(qtbot, window)
    QTest.mouseClick(window.workbench.regions.refine, LEFT)
    dialog = shown(window, RegionDialog)
    choose(dialog.form.parts, "largest")
    finish(qtbot, window, dialog)
    (region,) = document.workspace.regions
    assert (region.name, region.steps[1:]) == ("A", (LargestPart(),))
    np.testing.assert_array_equal(region.voxels, RIM)


def test_the_window_closes_with_its_data(qtbot, window, document, dialog):
    document.open(None)
    calm(qtbot, window)
    assert not window.findChildren(ToolDialog)


def test_a_class_is_clicked_named_made_a_region_and_merged(qtbot, window, document):
    QTest.mouseClick(window.workbench.regions.classify, LEFT)
    calm(qtbot, window)
    dialog = shown(window, ClassesDialog)
    assert document.view.display_options.mode == "regions"
    document.view.picked.emit((2, 5, 5), False, "")
    np.testing.assert_array_equal(previewed(document), document.view.plane().cut(RIM | SPECK))
    click_item(dialog.list, dialog.list.selectedItems()[0], double=True)
    retype(editor := dialog.list.findChild(QLineEdit), "Tumour")
    QTest.keyClick(editor, ENTER)
    calm(qtbot, window)
    QTest.mouseClick(dialog.make, LEFT)
    (region,) = document.workspace.regions
    assert region.name == "Tumour"
    np.testing.assert_array_equal(region.voxels, RIM | SPECK)
    count = len(document.workspace.classes.names)
    document.view.picked.emit((0, 0, 0), True, "")
    QTest.mouseClick(dialog.merge, LEFT)
    calm(qtbot, window)
    assert dialog.list.topLevelItemCount() == count - 1
    assert "Tumour" in document.workspace.classes.names
    document.undo()
    calm(qtbot, window)
    assert dialog.list.topLevelItemCount() == count


def test_a_mask_is_saved_and_loaded(qtbot, window, document, tmp_path, answer_file_dialogs):
    document.draw(mask=RIM)
    answer_file_dialogs(tmp_path / "mask.nii.gz")
    for action in ("Save mask or region", "Delete mask or region", "Load mask", "Load regions"):
        window.menus.actions[action].trigger()
        calm(qtbot, window)
    (region,) = document.workspace.regions
    assert region.name == "Region 1" and document.workspace.mask is not RIM
    np.testing.assert_array_equal([document.workspace.mask, region.voxels], [RIM, RIM])


def test_a_threshold_that_cuts_a_region_starts_from_that_regions_values(
    qtbot, window, document, dialog
):
    document.region_editor.add_regions(
        with_region(document.workspace, "A", Threshold("share/1", 50)).regions
    )
    calm(qtbot, window)
    choose(dialog.form.target, 0)
    choose(dialog.form.outcome, "intersect")
    calm(qtbot, window)
    assert dialog.form.limits.limits[0] == pytest.approx(205, abs=1)
    retype(dialog.form.limits.low, "150")
    choose(dialog.form.outcome, "new")
    calm(qtbot, window)
    assert dialog.form.limits.limits == (150, None)
