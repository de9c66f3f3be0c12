import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractSpinBox, QComboBox

from bss_gui.ui.dialogs.regions.form import METHODS
from bss_gui.ui.dialogs.regions.region_dialog import HEIGHT, RegionDialog
from bss_gui.ui.state.region_editor import MASK
from bss_gui.workflow.regions.steps import FillHoles, LargestPart, Threshold
from tests.ui.windows import LEFT, PLAIN, calm, press, shown
from tests.workflow.regions.scenes import CORE, GRID, RIM, SPECK, separated, with_region


@pytest.fixture
def document(qtbot, window):
    window.document.open(separated(mask=np.ones(GRID, bool)))
    window.workbench.show_details(window.workbench.regions)
    calm(qtbot, window)
    return window.document


@pytest.fixture
def dialog(qtbot, window, document):
    QTest.mouseClick(window.workbench.regions.from_map, LEFT)
    calm(qtbot, window)
    dialog = shown(window, RegionDialog)
    dialog.form.map.select("source/1")
    calm(qtbot, window)
    return dialog


def retype(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)


def previewed(document):
    (highlight,) = document.view.highlights.values()
    return highlight.read(document.view.plane()) > 0


def finish(qtbot, window, dialog):
    QTest.mouseClick(dialog.accept_button, LEFT)
    qtbot.waitUntil(lambda: not any(tool.is_open for tool in window.findChildren(RegionDialog)))
    calm(qtbot, window)


def test_a_typed_threshold_previews_and_can_be_undone(qtbot, window, document, dialog):
    document.view.set_slice_index(2)
    np.testing.assert_array_equal(previewed(document), document.view.plane().cut(RIM | SPECK))
    assert dialog.status.text() == "0.738 mL"
    retype(dialog.form.limits.low, "150,5")
    retype(dialog.form.name, "Tumour")
    dialog.form.parts.select("largest")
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
    assert not dialog.accept_button.isEnabled() and not document.view.highlights


def test_a_click_grows_through_the_slices(qtbot, window, document, dialog):
    dialog.form.method.select("click")
    calm(qtbot, window)
    assert "Click" in dialog.status.text()
    document.view.picked.emit((2, 5, 5), False, "channel/3")
    calm(qtbot, window)
    assert dialog.status.text() == "0.72 mL"
    document.view.picked.emit((2, 18, 22), True, "source/0")
    finish(qtbot, window, dialog)
    np.testing.assert_array_equal(document.workspace.regions[0].voxels, RIM | SPECK)


def test_regions_combine_with_the_mask(qtbot, window, document, dialog):
    dialog.form.method.select("dominated")
    dialog.form.source.select(1)
    dialog.form.operation.select("subtract")
    finish(qtbot, window, dialog)
    np.testing.assert_array_equal(document.workspace.mask, ~(RIM | SPECK))


def test_refining_adds_to_the_steps(qtbot, window, document):
    document.region_editor.add_regions(
        with_region(document.workspace, "A", Threshold("share/1", 50)).regions
    )
    calm(qtbot, window)
    QTest.mouseClick(window.workbench.regions.refine, LEFT)
    dialog = shown(window, RegionDialog)
    dialog.form.parts.select("largest")
    finish(qtbot, window, dialog)
    (region,) = document.workspace.regions
    assert (region.name, region.steps[1:]) == ("A", (LargestPart(),))
    np.testing.assert_array_equal(region.voxels, RIM)


def test_the_window_closes_with_its_data(qtbot, window, document, dialog):
    document.open(None)
    calm(qtbot, window)
    assert not window.findChildren(RegionDialog)


def test_growing_stops_at_the_distance_limit_as_it_is_typed(qtbot, window, document, dialog):
    dialog.form.method.select("click")
    document.view.set_slice_index(2)
    document.view.picked.emit((2, 5, 5), False, "channel/3")
    retype(dialog.form.max_distance, "4")
    calm(qtbot, window)
    near = RIM & (np.linalg.norm((np.indices(GRID).T - (2, 5, 5)) * (3, 1, 1), axis=-1).T <= 4)
    np.testing.assert_array_equal(previewed(document), document.view.plane().cut(near))
    finish(qtbot, window, dialog)
    np.testing.assert_array_equal(document.workspace.regions[0].voxels, near)


def test_the_dialog_fits_a_small_screen_and_takes_the_keyboard(qtbot, window, document, dialog):
    for method in METHODS:
        dialog.form.method.select(method)
        calm(qtbot, window)
        assert dialog.height() < HEIGHT
    fields = dialog.form.findChildren(QComboBox) + dialog.form.findChildren(QAbstractSpinBox)
    assert all(field.focusPolicy() & Qt.FocusPolicy.TabFocus for field in fields)


def test_the_automatic_mask_leaves_the_selected_region_alone(qtbot, window, document):
    document.region_editor.add_region(RIM)
    mask = document.workspace.mask
    press(qtbot, window, "Ctrl+M")
    assert document.workspace.regions[0].voxels is RIM and document.workspace.mask is not mask


def test_a_mask_is_saved_and_loaded(qtbot, window, document, tmp_path, answer_file_dialogs):
    document.apply_edit(mask=RIM)
    document.region_editor.select(MASK)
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
    dialog.form.target.select(0)
    dialog.form.operation.select("intersect")
    calm(qtbot, window)
    assert dialog.form.limits.limits[0] == pytest.approx(205, abs=1)
    retype(dialog.form.limits.low, "150")
    dialog.form.operation.select("new")
    calm(qtbot, window)
    assert dialog.form.limits.limits == (150, None)
