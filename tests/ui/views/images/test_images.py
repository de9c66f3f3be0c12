import imageio.v3 as iio
import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.ui.state.view_state import Blend
from bss_gui.ui.views.images.captions import round_ticks
from bss_gui.ui.views.images.sources import BACKDROP_LABELS, MODE_LABELS
from bss_gui.ui.widgets import image_export
from bss_gui.workflow.workspace import Workspace
from tests.ui.driving import pixel, stroke
from tests.ui.windows import LEFT, PLAIN, calm, open_scan, press


@pytest.fixture
def image_grid(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path, separated=True)
    QTest.mouseClick(window.workbench.enlarge["Mixtures"], LEFT)
    calm(qtbot, window)
    return window.workbench.mixture_images.image_grid


def wheel(image_grid, point, modifier=PLAIN):
    where = QPointF(point), QPointF(image_grid.mapToGlobal(point)), QPoint(), QPoint(0, 120)
    phase = Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(
        image_grid.viewport(), QWheelEvent(*where, Qt.MouseButton.NoButton, modifier, phase, False)
    )
    QApplication.processEvents()


def sides(window, axis):
    return len(range(99)[window.document.view.box[axis]])


def magnification(image_grid):
    return image_grid.boxes[0].childGroup.transform().m11()


def drawn(window):
    return window.document.view.plane().cut(window.document.region_editor.voxels)


def test_a_bright_voxel_is_painted_where_it_is_clicked(qtbot, window):
    values = np.zeros((2, 1, 10, 20), "f4")
    values[:, 0, 8, 15] = 1  # To the patient's right and front, in this affine.
    affine = np.array([[0, 0, 1, 0], [0, 3, 0, 0], [4, 0, 0, 0], [0, 0, 0, 1.0]])
    window.document.open(Workspace(Dataset(values, affine=affine)))
    calm(qtbot, window)
    image_grid = window.workbench.mixture_images.image_grid
    frame = image_grid.boxes[0].frame
    assert frame.height() / frame.width() == pytest.approx(
        sides(window, 1) * 3 / sides(window, 2), rel=0.02
    )
    assert image_grid.grab().toImage().pixelColor(pixel(image_grid, 1, 4)).lightness() == 255
    QTest.mouseClick(image_grid.viewport(), LEFT, PLAIN, pixel(image_grid, 1, 4))
    calm(qtbot, window)
    assert window.document.view.position == (0, 8, 15)
    assert "x 15.0, y 24.0" in window.status.readout.text()


def test_slice_and_zoom_are_shared(qtbot, window, image_grid):
    sources = window.workbench.source_images.image_grid
    wheel(image_grid, pixel(image_grid, 5, 5))
    calm(qtbot, window)
    assert window.workbench.mixture_images.slice.value() == 3
    assert {box.tile.plane.level for box in sources.boxes} == {3}
    scale = magnification(sources)
    wheel(image_grid, pixel(image_grid, 10, 12), Qt.KeyboardModifier.ControlModifier)
    assert magnification(sources) == pytest.approx(1.02**15 * scale)


def test_a_drag_pans_when_zoomed_in(window, image_grid):
    window.document.view.set_zoom(4)
    target = pixel(image_grid, 11, 13)
    stroke(image_grid, (10, 12), (11, 13))
    assert (pixel(image_grid, 10, 12) - target).manhattanLength() <= 2


def test_right_drag_changes_the_contrast(qtbot, window, image_grid):
    before = image_grid.tiles[0].bar.scale.limits
    stroke(image_grid, (5, 5), (5, 15), button=Qt.MouseButton.RightButton)
    calm(qtbot, window)
    assert image_grid.tiles[0].bar.scale.limits[1] < before[1]
    window.menus.actions["Reset contrast"].trigger()
    calm(qtbot, window)
    assert image_grid.tiles[0].bar.scale.limits == before


def test_shapes_add_and_subtract_and_undo(qtbot, window, image_grid):
    press(qtbot, window, "R")
    stroke(image_grid, (1.6, 2.6), (9.4, 12.4))
    expected = np.zeros((20, 24), bool)
    expected[2:10, 3:13] = True
    np.testing.assert_array_equal(drawn(window), expected)
    (region,) = window.document.workspace.regions
    assert region.voxels.sum() == expected.sum() and window.document.workspace.mask is None
    stroke(image_grid, (1.6, 2.6), (4.4, 12.4), modifier=Qt.KeyboardModifier.ShiftModifier)
    assert drawn(window).sum() == 50
    press(qtbot, window, "Ctrl+Z")
    np.testing.assert_array_equal(drawn(window), expected)
    press(qtbot, window, "Ctrl+Y")
    assert drawn(window).sum() == 50


def test_brush_and_eraser_edit_the_mask_on_all_slices_once_it_is_chosen(qtbot, window, image_grid):
    QTest.mouseClick(window.menus.drawing_bar.all_slices, LEFT)
    QTest.keyClicks(window.menus.drawing_bar.target, "Mask")
    press(qtbot, window, "B")
    stroke(image_grid, (10, 4), (10, 20))
    mask = window.document.workspace.mask
    assert (mask == mask[0]).all()
    assert drawn(window)[10, 4:21].all() and not drawn(window)[:6].any()
    press(qtbot, window, "X")
    stroke(image_grid, (10, 12))
    assert drawn(window)[10, 4] and not drawn(window)[10, 12]


def test_a_stroke_after_an_undo_does_not_go_into_another_region(qtbot, window, image_grid):
    document = window.document
    document.region_editor.add_region(first := document.result.sources[0] > 0)
    press(qtbot, window, "Ctrl+N")
    press(qtbot, window, "Ctrl+Z")
    press(qtbot, window, "X")
    stroke(image_grid, (10, 12))
    press(qtbot, window, "B")
    stroke(image_grid, (10, 12))
    assert len(document.workspace.regions) == 2 and document.workspace.regions[0].voxels is first


def test_a_rectangle_is_drawn_by_keyboard(qtbot, window, image_grid):
    press(qtbot, window, "R")
    key = Qt.Key
    for each in (key.Key_Space, *[key.Key_Right] * 4, *[key.Key_Down] * 3, key.Key_Space):
        QTest.keyClick(image_grid, each)
    assert drawn(window).sum() == 12


@pytest.mark.parametrize(
    ("limits", "finest"),
    [
        ((0, 1), [0, 0.2, 0.4, 0.6, 0.8, 1]),
        ((0, 1730), [0, 500, 1000, 1500]),
        ((-0.0031, 0.0047), [-0.002, 0, 0.002, 0.004]),
        ((1003.7, 1009.2), [1004, 1005, 1006, 1007, 1008, 1009]),
    ],
)
def test_colour_bar_ticks_are_round_and_there_is_always_a_pair(limits, finest):
    choices = list(round_ticks(limits))
    assert choices[0] == finest and len(choices[-1]) == 2


def test_polygon_by_clicks_fills_a_new_region(qtbot, window, image_grid):
    press(qtbot, window, "Ctrl+N")
    press(qtbot, window, "P")
    for corner in [(2, 2), (2, 20), (16, 2)]:
        stroke(image_grid, corner)
    QTest.keyClick(image_grid, Qt.Key.Key_Return)
    assert drawn(window)[5, 5] and not drawn(window)[14, 18]
    assert window.document.workspace.mask is None
    calm(qtbot, window)
    window.workbench.regions.fitted.click()
    assert window.document.workspace.fit_mask() is window.document.region_editor.voxels


def test_every_mode_draws_three_planes_that_line_up(qtbot, window, image_grid):
    sources = window.workbench.source_images
    window.document.region_editor.add_region(window.document.result.sources[0] > 0)
    QTest.keyClick(window.workbench.mixture_images.plane, Qt.Key.Key_End)
    counts = {"maps": 9, "shares": 9, "measured": 0}
    for index, mode in enumerate(MODE_LABELS):
        sources.mode.setCurrentIndex(index)
        for backdrop in range(len(BACKDROP_LABELS)):
            sources.backdrop.setCurrentIndex(backdrop)
            calm(qtbot, window)
            sources.image_grid.grab()
            assert len(sources.image_grid.boxes) == counts.get(mode, 3)
    assert [box.tile.plane.name for box in image_grid.boxes] == ["Coronal", "Sagittal", "Axial"]
    window.document.view.set_zoom(1.7)
    coronal, sagittal, axial = (box.crosshair.scenePos() for box in image_grid.boxes)
    assert abs(coronal.y() - sagittal.y()) < 1 or abs(coronal.x() - axial.x()) < 1


def test_all_channels_and_cine(qtbot, window, image_grid):
    images = window.workbench.mixture_images
    QTest.mouseClick(images.show_all, LEFT)
    calm(qtbot, window)
    QTest.mouseClick(image_grid.viewport(), LEFT, PLAIN, pixel(image_grid, 5, 5, tile=3))
    assert window.document.view.channel == 3
    QTest.mouseClick(images.play, LEFT)
    qtbot.waitUntil(lambda: window.document.view.channel == 0)


def test_previews_replace_the_images(qtbot, window, image_grid):
    view, result = window.document.view, window.document.result
    sources = window.workbench.source_images.image_grid
    before = sources.tiles[0].colours
    view.set_blend(Blend(np.array([1.0, -3, 0, 0, 0]), "Blend"))
    view.set_preview_model(NonNegativeModel(result.mixing[:, ::-1]))
    calm(qtbot, window)
    red, green, _ = image_grid.tiles[0].colours.astype(int).T
    assert (red > green + 50).mean() > 0.3
    assert not np.array_equal(sources.tiles[0].colours, before)


def test_pictures_are_on_white_in_any_theme(qtbot, window, image_grid, tmp_path):
    window.menus.actions["Dark theme"].trigger()
    calm(qtbot, window)
    for view in (view for view in window.workbench.figures() if view.isVisible()):
        image_export.save_view_image(view, tmp_path / "view.png")
        image_export.save_view_image(view, tmp_path / "view.pdf")
        image = QImage(tmp_path / "view.png")
        assert image.width() == 4 * view.width()
        assert image.pixelColor(1, 1).name() == "#ffffff"
        assert (tmp_path / "view.pdf").read_bytes().startswith(b"%PDF")
    image_export.copy_view_image(image_grid)
    assert QApplication.clipboard().image().width() == 4 * image_grid.width()
    assert image_grid.grab().toImage().pixelColor(1, 1).lightness() < 60


def test_a_saved_view_never_replaces_an_input(qtbot, window, tmp_path):
    path = tmp_path / "photo.png"
    iio.imwrite(path, np.random.default_rng(0).integers(256, size=(20, 20, 3), dtype=np.uint8))
    original = path.read_bytes()
    window.opening.open([path])
    calm(qtbot, window)
    with pytest.raises(BssError, match="part of the input"):
        image_export.save_view_image(window.workbench.mixture_images.image_grid, path)
    assert path.read_bytes() == original
