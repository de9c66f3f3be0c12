"""Overlays, measured maps, prepared channels, and what comes back with a project."""

from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import bss_gui
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.ui.state.view_state import Highlight
from bss_gui.ui.views.images.scale_editor import ScaleEditor
from bss_gui.workflow.workspace import Workspace
from tests.ui.driving import at, click, drag, open_example, pixel, stroke
from tests.ui.windows import LEFT, calm, open_scan, press, shown

CORE, BODY = (70, 104), (120, 90)


def colour_at(image_grid, place, tile=0):
    return image_grid.grab().toImage().pixelColor(pixel(image_grid, *place, tile))


def type_into(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def test_an_overlay_shows_the_lesion_until_another_threshold_is_typed(qtbot, window):
    open_example(qtbot, window.document, "perfusion", n_sources=3)
    sources, view = window.workbench.source_images, window.document.view
    image_grid, core = sources.image_grid, int(window.document.result.sources[:, *CORE].argmax())
    QTest.keyClicks(sources.backdrop, "Over")
    calm(qtbot, window)
    assert colour_at(image_grid, CORE, core).saturation() > 60
    assert colour_at(image_grid, BODY, core).saturation() == 0

    click(image_grid, image_grid.boxes[core].frame.bottomLeft().toPoint() + QPoint(60, 8))
    editor = shown(window, ScaleEditor)
    for field, text in ((editor.threshold, "-1"), (editor.high, "1.5e3")):
        type_into(field, text)
    QTest.keyClicks(editor.colour_map, "Vir")
    calm(qtbot, window)
    scale = image_grid.tiles[core].bar.scale
    assert (scale.threshold, scale.limits[1], scale.colour_map) == (-1, 1500, "viridis")
    assert colour_at(image_grid, BODY, core).saturation() > 60
    for senseless in ("-5", "many", "nan", "1e99"):
        type_into(editor.high, senseless)
        calm(qtbot, window)
        assert image_grid.tiles[core].bar.scale == scale

    box = editor.histogram.ci.getItem(0, 0).vb
    drag(editor.histogram, [at(editor.histogram, box, x, 2) for x in (0, 50, 300)])
    calm(qtbot, window)
    assert image_grid.tiles[core].bar.scale.threshold == pytest.approx(300, abs=30)
    QTest.mouseClick(editor.automatic, LEFT)
    view.set_display(backdrop="outline")
    calm(qtbot, window)
    ((inside, _),) = image_grid.tiles[core].outlines
    assert inside[CORE] and not inside[BODY]


def test_measured_maps_need_no_run_and_leave_blanks_uncovered(qtbot, window, rng):
    times = np.arange(1, 9) * 15.0
    t2 = np.linspace(40, 120, 30) * np.ones((30, 1))
    values = 1000 * np.exp(-times[:, None, None] / t2) + rng.normal(size=(8, 30, 30))
    data = Dataset(values, axis=ChannelAxis("echo_time", tuple(times)))
    window.document.open(Workspace(data))
    window.document.update(measurements=(bss_gui.quantify(data, "t2", mask=t2 > 60),))
    window.document.view.set_display(backdrop="overlay")
    calm(qtbot, window)
    image_grid = window.workbench.source_images.image_grid
    bar = image_grid.tiles[0].bar
    assert (image_grid.tiles[0].layer, bar.unit) == ("measured/t2", "ms")
    assert bar.scale.limits == pytest.approx((62, 120), abs=4)
    assert (
        colour_at(image_grid, (5, 2)).saturation()
        == 0
        < colour_at(image_grid, (5, 27)).saturation()
    )
    stroke(image_grid, (5, 29))
    calm(qtbot, window)
    assert (
        f"{window.document.workspace.measurements[0].maps['t2'][5, 29]:.4g} ms"
        in window.status.readout.text()
    )


def test_corrected_frames_are_shown_and_can_be_compared_with_the_loaded(qtbot, window):
    still = bss_gui.example("perfusion").with_channels(range(0, 24, 4))
    frames = still.stored.copy()
    frames[3] = np.roll(frames[3], 3, axis=0)
    settings = {"n_sources": 3, "correct_motion": True, "leave_out": (1,)}
    window.document.open(Workspace(replace(still, stored=frames), settings=settings))
    images = window.workbench.mixture_images
    assert not images.stage.isVisible()
    press(qtbot, window, "Ctrl+R")
    assert "left out" in images.image_grid.tiles[0].labels[0][0]
    window.document.view.set_channel(3)

    def error():
        calm(qtbot, window)
        (tile,) = images.image_grid.tiles
        return abs(tile.colours - tile.bar.scale.paint(still.stored[3]).astype(float)).mean()

    corrected = error()
    QTest.keyClick(images.stage, Qt.Key.Key_Up)
    assert corrected < 0.6 * error()


def test_the_view_comes_back_with_the_project(qtbot, window, tmp_path, answer_file_dialogs):
    open_scan(qtbot, window, tmp_path, separated=True)
    sources, view = window.workbench.source_images, window.document.view
    QTest.keyClicks(sources.backdrop, "Over")
    for keys in ("Alt+2", "PgUp", ".", "Ctrl++"):
        press(qtbot, window, keys)
    stroke(sources.image_grid, (10, 10), (11, 14), button=Qt.MouseButton.RightButton)
    calm(qtbot, window)
    display, picture = view.display, sources.image_grid.tiles[0].colours
    assert (display.mode, display.zoom, len(display.styles)) == ("shares", 1.5, 1)
    answer_file_dialogs(tmp_path / "work.bssproj")
    for keys in ("Ctrl+S", "Ctrl+W", "Ctrl+O"):
        press(qtbot, window, keys)
    assert view.display == display
    assert (sources.mode.currentData(), sources.backdrop.currentData()) == ("shares", "overlay")
    np.testing.assert_array_equal(sources.image_grid.tiles[0].colours, picture)


def test_highlights_are_drawn_and_other_tools_get_their_clicks(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path, separated=True)
    image_grid, view = window.workbench.source_images.image_grid, window.document.view
    view.set_highlight(
        "all", Highlight(lambda plane: np.full(plane.shape, 2), ("#ff0000", "#0000ff"), 1)
    )
    calm(qtbot, window)
    assert colour_at(image_grid, (3, 3)).name() == "#0000ff"
    window.document.region_editor.set_tool("pick")
    with qtbot.waitSignal(view.picked) as picked:
        stroke(image_grid, (3, 4), modifier=Qt.KeyboardModifier.ShiftModifier)
    assert picked.args == [view.plane().to_grid(3, 4), True, "source/0"]


def test_a_montage_of_many_channels_turns_its_page(qtbot, window, rng):
    window.document.open(Workspace(Dataset(rng.random((70, 9, 9)))))
    images = window.workbench.mixture_images
    QTest.mouseClick(images.show_all, LEFT)
    qtbot.waitUntil(lambda: len(images.image_grid.boxes) == 64)
    QTest.keyClick(images.channel, Qt.Key.Key_End)
    calm(qtbot, window)
    assert [box.tile.channel for box in images.image_grid.boxes] == list(range(64, 70))


def test_the_view_fits_the_subject_and_can_show_the_air(qtbot, window):
    values = np.zeros((2, 200, 200))
    values[:, 20:60, 120:170] = 1
    window.document.open(Workspace(Dataset(values)))
    calm(qtbot, window)
    (box,) = window.workbench.mixture_images.image_grid.boxes
    assert box.viewRect().contains(120, 20) and box.viewRect().contains(170, 60)
    assert box.viewRect().width() < 65
    window.menus.actions["Show the whole image"].trigger()
    assert box.viewRect().contains(1, 1) and box.viewRect().contains(199, 199)


@pytest.mark.parametrize("value", [0, -3, np.nan, np.inf, 1e-30, 1e30])
@pytest.mark.parametrize("grid", [(1, 1), (3, 40, 2)])
def test_images_of_one_odd_value_can_be_seen_and_edited(qtbot, window, value, grid):
    window.document.open(Workspace(Dataset(np.full((2, *grid), value, "f4"))))
    calm(qtbot, window)
    image_grid = window.workbench.mixture_images.image_grid
    window.document.view.set_zoom(3)
    stroke(image_grid, (0, 0), (0.3, 0.3), button=Qt.MouseButton.RightButton)
    window.workbench.edit_scale()
    calm(qtbot, window)
    editor = shown(window, ScaleEditor)
    editor.grab(), image_grid.grab()
    assert float(editor.low.text()) < float(editor.high.text())
    editor.close()
