"""Docks, ways of seeing, and the help."""

import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QRect, Qt, QUrl
from PySide6.QtGui import QImage, QTextDocument
from PySide6.QtTest import QTest

import bss_gui
from bss_gui.core.colour_maps import rgb
from bss_gui.core.dataset import Dataset
from bss_gui.ui.dialogs.help_dialog import HelpDialog
from bss_gui.ui.views.tissue_scatter import TissueScatter
from bss_gui.ui.widgets.image_export import render_image
from bss_gui.workflow.workspace import Workspace, workspace_for
from tests.ui.driving import drag, hover, pixel, stroke
from tests.ui.windows import LEFT, PLAIN, calm, open_scan, press, shown

RNG = np.random.default_rng(0)


def show(qtbot, window, values, **described):
    window.document.open(Workspace(Dataset(values.astype("f4"), **described), "camns"))
    calm(qtbot, window)
    return window.workbench


def colours_of(image):
    image = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), -1, 4)[..., :3].astype(int)


def test_the_primary_dock_goes_to_what_there_is_to_see(qtbot, window, tmp_path):
    def ratio():
        calm(qtbot, window)
        return (
            window.workbench.docks["Mixtures"].width() / window.workbench.docks["Sources"].width()
        )

    show(qtbot, window, RNG.random((2, 900)))
    assert ratio() == pytest.approx(1, abs=0.06)
    open_scan(qtbot, window, tmp_path)
    assert ratio() > 2
    press(qtbot, window, "Ctrl+R")
    assert ratio() < 0.5
    QTest.mouseClick(window.workbench.enlarge["Mixtures"], LEFT)
    assert ratio() > 2
    show(qtbot, window, RNG.random((2, 900)), sample_rate=250)
    assert window.width() == 1366


def test_five_maps_are_large_and_a_double_click_fills_the_panel(qtbot, window):
    window.resize(1600, 1000)
    image_grid = show(
        qtbot, window, np.tensordot(np.eye(7, 5) + 0.2, RNG.random((5, 30, 30)) ** 3, 1)
    ).source_images.image_grid
    window.document.set_setting("n_sources", 5)
    press(qtbot, window, "Ctrl+R")
    assert [box.frame.width() >= 260 for box in image_grid.boxes] == [True] * 5
    for tile, count in ((3, 1), (0, 5)):
        QTest.mouseDClick(
            image_grid.viewport(), LEFT, PLAIN, point := pixel(image_grid, 9, 9, tile)
        )
        QTest.mouseRelease(image_grid.viewport(), LEFT, PLAIN, point)
        calm(qtbot, window)
        assert len(image_grid.boxes) == count
        assert count == 5 or (
            image_grid.tiles[0].layer,
            image_grid.boxes[0].frame.width() > 700,
        ) == (
            "source/3",
            True,
        )


def test_a_changed_layout_is_kept_until_it_is_reset(qtbot, window):
    bench = show(qtbot, window, RNG.random((2, 9, 9)))
    edge, before = (
        bench.docks["Data"].geometry().topRight() + QPoint(3, 50),
        bench.docks["Data"].width(),
    )
    QTest.mouseMove(bench, edge)
    QTest.mousePress(bench, LEFT, PLAIN, edge)
    QTest.mouseMove(bench, edge + QPoint(80, 0))
    calm(qtbot, window)
    QTest.mouseRelease(bench, LEFT, PLAIN, edge + QPoint(80, 0))
    bench.docks["Runs"].toggleViewAction().trigger()
    for shape in ((2, 900), (2, 9, 9)):
        show(qtbot, window, RNG.random(shape))
    assert bench.docks["Data"].width() > before + 60
    assert not bench.docks["Runs"].isVisible()
    window.menus.actions["Reset layout"].trigger()
    calm(qtbot, window)
    assert bench.docks["Data"].width() == pytest.approx(before, abs=8)
    assert bench.docks["Runs"].isVisible()


def test_the_crosshair_of_a_long_recording_starts_in_view(qtbot, window):
    bench = show(qtbot, window, RNG.random((2, 50_000)), sample_rate=250)
    start, stop = bench.mixture_traces.visible_range.span
    assert start < window.document.view.position[0] < stop < 25_000


def test_floating_docks_leave_and_return_with_the_data(qtbot, window):
    dock = show(qtbot, window, RNG.random((2, 9, 9))).docks["Method"]
    dock.setFloating(True)
    window.opening.close_data()
    assert not dock.isVisible()
    show(qtbot, window, RNG.random((2, 9, 9)))
    assert dock.isVisible()
    assert dock.isFloating()


def test_one_channel_of_one_column_can_be_seen(qtbot, window):
    bench = show(qtbot, window, RNG.random((1, 600, 1)))
    (box,) = bench.mixture_images.image_grid.boxes
    assert box.frame.width() > 10
    assert box.position_at(box.mapViewToScene(QPointF(0.5, 300.5))) == (300, 0)
    assert bench.data.summary.text() == "1 channel"


def test_three_planes_and_the_composite_are_in_the_view_menu(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path, separated=True)
    sources = window.workbench.source_images
    for name in ("Three planes", "Colour composite"):
        window.menus.actions[name].trigger()
    QTest.keyClick(sources.backdrop, Qt.Key.Key_Down)
    calm(qtbot, window)
    assert window.workbench.mixture_images.plane.currentText() == "3 planes"
    before = sources.image_grid.tiles[0].colours
    QTest.keyClick(sources.background_channel, Qt.Key.Key_Down)
    calm(qtbot, window)
    assert len(sources.image_grid.tiles) == 3
    assert not np.array_equal(sources.image_grid.tiles[0].colours, before)


def test_moving_the_crosshair_within_a_slice_keeps_its_picture(qtbot, window):
    image_grid = show(qtbot, window, RNG.random((2, 3, 9, 9))).mixture_images.image_grid
    (tile,) = image_grid.tiles
    for position, kept in (((1, 2, 2), True), ((2, 2, 2), False)):
        window.document.view.move_to(position)
        calm(qtbot, window)
        assert (image_grid.tiles[0] is tile) == kept


def test_a_polygon_follows_a_zoom_and_ends_with_its_slice(qtbot, window):
    image_grid = show(qtbot, window, RNG.random((2, 3, 40, 40))).mixture_images.image_grid
    pen = window.document.region_editor
    pen.set_tool("polygon")
    for corner in ((15, 15), (15, 25), (25, 25), (25, 15)):
        stroke(image_grid, corner)
        press(qtbot, window, "Ctrl++" if corner == (15, 25) else "Ctrl+1")
    QTest.keyClick(image_grid, Qt.Key.Key_Return)
    assert 90 <= pen.voxels[1, 15:26, 15:26].sum() == pen.voxels.sum()
    stroke(image_grid, (20, 20))
    assert image_grid.tools.drawing
    press(qtbot, window, "PgUp")
    assert image_grid.tools.drawing is None


@pytest.mark.parametrize(("action", "adjusted"), [("Dark theme", True), ("Separate", False)])
def test_a_corner_drag_outlasts_a_theme_but_not_its_run(qtbot, window, tmp_path, action, adjusted):
    open_scan(qtbot, window, tmp_path, separated=True)
    canvas = window.workbench.polytope.canvas
    QTest.mouseClick(window.workbench.polytope.switch_button, LEFT)
    calm(qtbot, window)
    start = canvas.mapFromScene(canvas.scatter.mapToScene(*canvas.scatter.handles()[0]))
    drag(canvas, [start, start + QPoint(0, 12)], release=False)
    assert window.document.view.preview_model is not None
    window.menus.actions[action].trigger()
    calm(qtbot, window)
    QTest.mouseRelease(canvas.viewport(), LEFT, PLAIN, start + QPoint(0, 12))
    calm(qtbot, window)
    assert [run.result.adjusted for run in window.document.workspace.runs] == [False, adjusted]
    assert window.document.view.preview_model is None


def test_each_of_a_few_samples_shows_in_the_scatter(qtbot, window):
    sources = np.c_[np.eye(3).repeat(30, 1), RNG.dirichlet([4] * 3, 12).T]
    canvas = show(qtbot, window, (RNG.random((6, 3)) + np.eye(6, 3)) @ sources).polytope.canvas
    window.document.set_setting("n_sources", 3)
    window.document.view.move_to((100,))  # Its ring is then away from the corners.
    press(qtbot, window, "Ctrl+R")
    pane, screen = canvas.scatter, colours_of(canvas.grab().toImage())
    x, y = (pane.to_pixels(pane.current_scene.pixel_xy) + pane.scenePos().toTuple()).astype(int).T
    assert np.mean(screen[y, x].min(1) < 150) > 0.95
    for corner in pane.handles().values():  # No disc lies over the pure ones.
        x, y = (corner + pane.scenePos().toTuple()).astype(int)
        assert np.mean(screen[y - 5 : y + 6, x - 5 : x + 6].min(2) > 240) > 0.3


def test_long_names_that_differ_in_the_middle_are_told_apart(qtbot, window):
    def names_drawn(*numbers):
        names = tuple(f"Cuvette number {i} of the first morning" for i in numbers)
        figure = show(qtbot, window, np.ones((2, 50)), channel_names=names).mixture_traces.figure
        return figure.grab().toImage()

    assert names_drawn(1, 2) != names_drawn(3, 4)


def test_a_saved_picture_has_firm_axes_and_solid_dense_traces(qtbot, window):
    figure = show(qtbot, window, RNG.random((1, 90_000))).mixture_traces.figure
    picture, box = colours_of(render_image(figure)), figure.plot.vb.sceneBoundingRect()
    x, y, foot = (int(4 * at) for at in (*box.center().toTuple(), box.bottom()))
    assert picture[y, x - 200 : x + 200].max() < 90
    assert (picture[foot - 4 : foot + 12, x].max(1) < 170).sum() >= 2


def test_help_opens_at_the_panel_in_use_and_can_be_searched(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path, separated=True)
    window.workbench.polytope.canvas.setFocus()
    window.workbench.polytope.parent().setAttribute(Qt.WidgetAttribute.WA_UnderMouse)
    press(qtbot, window, "F1")
    dialog = shown(window, HelpDialog)
    assert dialog.browser.toPlainText().startswith("The polytope")
    QTest.keyClicks(dialog.search, "five minutes")
    assert dialog.browser.textCursor().selectedText() == "five minutes"
    assert dialog.contents.item(1).isHidden()
    kind = QTextDocument.ResourceType.ImageResource
    picture = dialog.browser.document().resource(kind, QUrl("images/window.png"))
    assert 0.85 < picture.width() / dialog.browser.viewport().width() < 1


def test_a_link_in_the_help_scrolls_to_its_heading(qtbot, window):
    press(qtbot, window, "F1")
    browser = shown(window, HelpDialog).browser
    browser.anchorClicked.emit(QUrl("camns.md#known-signatures"))
    heading = browser.document().find(
        "Known signatures", 0, QTextDocument.FindFlag.FindCaseSensitively
    )
    assert browser.verticalScrollBar().value() > 0
    assert 0 <= browser.cursorRect(heading).top() < browser.viewport().height()


PRELOADING = """
import sys
import numpy as np
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from bss_gui.core.dataset import Dataset
from bss_gui.ui.state import preloading
from bss_gui.ui.state.document import Document
from bss_gui.workflow.workspace import Workspace
app, document = QApplication(["", "-platform", "offscreen"]), Document()
timer = preloading.Preloader(document)
document.open(Workspace(Dataset(np.ones((2, 99))), "kernel-mcca", {"denoise": True}))
assert "scipy" not in sys.modules
while timer.isActive():
    QTest.qWait(20)
preloading.import_lock.acquire()
assert {"scipy.optimize", "bss_gui.methods.mcca.fitting"} <= set(sys.modules)
before = set(sys.modules)
from skimage.restoration import denoise_tv_chambolle
assert set(sys.modules) == before
"""


def test_the_solver_is_imported_once_data_is_open():
    subprocess.run([sys.executable, "-c", PRELOADING], check=True, timeout=60)


def test_no_heavy_library_is_imported_before_the_first_paint():
    code = (
        "import sys, bss_gui.ui.shell.launch\n"
        "heavy = {'pyqtgraph', 'scipy', 'matplotlib', 'sklearn', 'skimage', 'nibabel', 'pydicom'}\n"
        "assert not heavy & set(sys.modules), heavy & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_a_double_click_enlarges_the_polytope_with_a_preview_under_the_pointer(qtbot, window):
    values = np.tensordot(np.eye(5, 3) + 0.2, RNG.random((3, 30, 30)) ** 3, 1)
    canvas = show(qtbot, window, values).polytope.canvas
    window.document.set_setting("n_sources", 3)
    press(qtbot, window, "Ctrl+R")
    small = canvas.width()
    QTest.mouseDClick(canvas.viewport(), LEFT, PLAIN, QPoint(5, 40))
    calm(qtbot, window)
    assert canvas.width() > 2 * small
    corner = QRect(canvas.width() - 110, 50, 100, 80)
    before = colours_of(canvas.grab(corner).toImage())
    hover(canvas, canvas.viewport().rect().center())
    assert (colours_of(canvas.grab(corner).toImage()) != before).mean() > 0.5
    QTest.keyClick(canvas, Qt.Key.Key_Return)
    calm(qtbot, window)
    assert canvas.width() < 1.2 * small


def test_tissue_maps_are_explained_by_a_scatter_of_their_contrasts(qtbot, window):
    window.document.open(workspace_for(bss_gui.example("exam")))
    press(qtbot, window, "Ctrl+R")
    scatter = window.findChild(TissueScatter)
    assert scatter.isVisible()
    assert not window.workbench.polytope.isVisible()
    picture = colours_of(scatter.figure.grab().toImage())
    for colour in window.document.result.colours:
        assert (picture == rgb(colour)).all(-1).any()
    assert len({box.currentText() for box in scatter.axis_boxes}) == 2
