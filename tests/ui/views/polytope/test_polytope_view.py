from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.ui.views.polytope.view import PolytopeView
from bss_gui.ui.widgets.theme import apply_theme
from bss_gui.workflow import separation
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.workspace import Workspace
from tests.ui.driving import LEFT, PLAIN, click, drag, hover, open_example, settle

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def view(qtbot, document):
    view = PolytopeView(document)
    qtbot.addWidget(view)
    view.resize(480, 290)
    view.show()
    qtbot.waitExposed(view)
    return view


@pytest.fixture
def show(qtbot, document, view, rng):
    """Show a mixture of n sources, of which source i is pure in row i. Returns the sources."""

    def show(n, grid=(40, 50), noise=0.0, **settings):
        sources = rng.dirichlet(np.ones(n), grid).transpose(-1, *range(len(grid))).copy()
        sources[:, :n] = np.eye(n).reshape(n, n, *[1] * (len(grid) - 1))
        mixing = rng.uniform(0.2, 0.6, (n + 3, n)) + np.eye(n + 3, n, -1)
        values = np.tensordot(mixing, sources, 1) + noise * rng.normal(size=(n + 3, *grid))
        mixing = np.delete(mixing, [i - 1 for i in settings.get("leave_out", ())], axis=0)
        data, model = Dataset(values), NonNegativeModel(mixing / mixing.max(0))
        settings |= {"fit_mask": np.ones(grid, bool), "correct_motion": False}
        result = bss_gui.separate(data, model=model, **settings)
        document.open(Workspace(data))
        document.add_run(replace(result, adjusted=False))
        settle(qtbot, document)
        return sources

    return show


def at(view, pane, place):
    return view.canvas.mapFromScene(pane.mapToScene(QPointF(*place)))


def corner(view, pane, source):
    return at(view, pane, pane.handles()[source])


def point_at(view, pane, point):
    return at(view, pane, pane.to_pixels(pane.current_scene.projection.to_screen(np.array(point))))


def inwards(view, pane, source, share=0.2):
    start, middle = corner(view, pane, source), at(view, pane, pane.to_pixels(np.zeros(2)))
    return [start, start + (middle - start) * (share / 2), start + (middle - start) * share]


def lasso_first_corner(view):
    top = corner(view, view.canvas.scatter, 0)
    drag(
        view.canvas, [top + QPoint(*step) for step in [(-40, 40), (-30, -12), (30, -12), (40, 40)]]
    )
    QApplication.processEvents()


def blend_image(document):
    return np.tensordot(document.view.blend.weights, document.result.prepared.values, 1)


def match(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def pin_entries(view):
    view.pin_button.menu().aboutToShow.emit()
    return view.pin_button.menu().actions()


def test_messages_stand_in_for_what_cannot_be_drawn(qtbot, document, view, show):
    assert "After a separation" in view.message.text()
    show(1)
    assert view.message.isVisible()
    assert "one source" in view.message.text()
    show(3)
    assert view.canvas.isVisible()
    document.open(None)
    view.grab()
    settle(qtbot, document)
    assert view.message.isVisible()
    assert view.canvas.loaded_scene is None


@pytest.mark.parametrize("n", [2, 3, 4, 6])
@pytest.mark.parametrize(("theme", "noise"), [("light", 0), ("dark", 0.05)])
def test_corners_are_painted_in_the_sources_colours(qtbot, document, view, show, n, theme, noise):
    show(n, noise=noise)
    apply_theme(theme)
    settle(qtbot, document)
    picture = view.canvas.viewport().grab().toImage()
    assert view.canvas.alpha.contours.is_exact == (not noise)
    for pane in view.canvas.panes:
        for source, colour in enumerate(document.result.colours):
            assert picture.pixelColor(corner(view, pane, source) + QPoint(6, 0)).name() == colour


@pytest.mark.parametrize("n", [2, 3, 4, 6])
def test_pointing_at_a_vertex_previews_its_source(document, view, show, n):
    for source, truth in enumerate(show(n)):
        hover(view.canvas, corner(view, view.canvas.alpha, source))
        assert match(blend_image(document), truth) > 0.9999
        assert document.view.blend.title == f"Source {source + 1}: no pixel negative"
    QApplication.sendEvent(view.canvas, QEvent(QEvent.Type.Leave))
    assert document.view.blend is None


def test_pixels_turn_negative_outside_the_polytope(document, view, show):
    show(3)
    hover(view.canvas, point_at(view, view.canvas.alpha, [0.1, 0.1, 0.8]))
    assert blend_image(document).min() > 0
    hover(view.canvas, point_at(view, view.canvas.alpha, [0.6, 0.7, -0.3]))
    assert f"{np.mean(blend_image(document) < -1e-4):.0%} of pixels negative" in view.hint.text()
    view.hide()
    assert document.view.blend is None


def test_clicking_a_channel_shows_it_though_others_are_left_out(document, view, show):
    show(3, leave_out=(1,))
    alpha = view.canvas.alpha
    click(view.canvas, point_at(view, alpha, alpha.current_scene.space.channels[1]))
    assert document.view.channel == 2
    assert document.view.blend.title.startswith("Channel 3")


@pytest.mark.parametrize("n", [2, 3, 4, 6])
@pytest.mark.parametrize("side", [0, 1])
def test_dragging_a_corner_adds_an_adjusted_run(qtbot, document, view, show, n, side):
    show(n)
    fitted, pane = document.result, view.canvas.panes[side]
    path = inwards(view, pane, 0)
    drag(view.canvas, path, release=False)
    trial = document.view.preview_model.mixing
    assert len(document.workspace.runs) == 1
    assert (corner(view, pane, 0) - path[-1]).manhattanLength() <= 3
    QTest.mouseRelease(view.canvas.viewport(), LEFT, PLAIN, path[-1])
    settle(qtbot, document)
    assert [run.result.adjusted for run in document.workspace.runs] == [False, True]
    assert document.view.preview_model is None
    assert np.array_equal(document.result.mixing, trial)
    assert not np.allclose(trial, fitted.mixing, atol=0.01)
    assert trial.min() >= 0
    assert np.allclose(trial.max(0), 1)
    assert (corner(view, pane, 0) - path[-1]).manhattanLength() <= 3


def test_a_click_or_an_escaped_drag_changes_nothing(qtbot, document, view, show):
    show(3)
    path = inwards(view, view.canvas.scatter, 1)
    click(view.canvas, path[0])
    drag(view.canvas, path, release=False)
    QTest.keyClick(view.canvas, Qt.Key.Key_Escape)
    assert document.view.preview_model is None
    QTest.mouseRelease(view.canvas.viewport(), LEFT, PLAIN, path[-1])
    settle(qtbot, document)
    assert len(document.workspace.runs) == 1


def test_a_corner_stops_short_of_flattening_the_simplex(document, view, show):
    show(3)
    pane = view.canvas.scatter
    drag(view.canvas, [*inwards(view, pane, 0), corner(view, pane, 1)], release=False)
    assert "cannot move farther" in view.hint.text()
    assert np.linalg.cond(document.view.preview_model.mixing) < 100


@pytest.mark.parametrize("ending", ["failed", "cancelled"])
def test_the_trial_ends_when_no_run_comes_of_it(qtbot, document, view, show, monkeypatch, ending):
    def adjust(*_, **__):
        while ending == "cancelled":
            report_progress(0, "")
        raise BssError("No.")

    show(3)
    monkeypatch.setattr(separation, "adjust", adjust)
    with qtbot.waitSignal(getattr(document.worker, ending)):
        drag(view.canvas, inwards(view, view.canvas.scatter, 0))
        if ending == "cancelled":
            document.worker.cancel()
    settle(qtbot, document)
    assert document.view.preview_model is None
    assert len(document.workspace.runs) == 1


def test_the_lasso_selects_the_pixels_that_it_encloses(document, view, show):
    sources = show(3).reshape(3, -1)
    lasso_first_corner(view)
    samples = document.data.samples(slice(None))
    chosen = document.view.selection(samples)
    assert chosen[sources[0] > 0.85].all()
    assert not chosen[sources[0] < 0.6].any()
    assert not document.view.selection(samples * 0.01).any()
    assert not document.view.selection(samples * np.nan).any()
    view.grab()
    QTest.keyClick(view.canvas, Qt.Key.Key_Escape)
    assert document.view.selection is None


def test_scatter_and_images_share_the_cursor(qtbot, document, view, show):
    show(3)
    scatter = view.canvas.scatter
    click(view.canvas, corner(view, scatter, 2))
    assert document.view.position[0] == 2
    document.view.set_hover((1, 7))
    settle(qtbot, document)
    marked = scatter.to_pixels(
        scatter.current_scene.project_samples(scatter.cursor_values[:, None])[0]
    )
    np.testing.assert_allclose(marked, scatter.handles()[1], atol=0.5)


@pytest.mark.parametrize("way", ["menu", "drop"])
def test_a_corner_is_pinned_to_a_region(qtbot, document, view, show, way):
    sources = show(3)
    assert [action.isEnabled() for action in pin_entries(view)] == [False]
    voxels = (sources[0] > 0.6) & (sources[0] < 0.8)
    document.apply_edit(regions=(Region("Rim & core", "#ff0000", voxels),))
    settle(qtbot, document)
    curve, scatter = document.data.values[:, voxels].mean(1), view.canvas.scatter
    if way == "menu":
        (entry,) = pin_entries(view)
        assert entry.text() == "To Rim && core"
        entry.menu().actions()[0].trigger()
    else:
        mark = at(
            view,
            scatter,
            scatter.to_pixels(scatter.current_scene.project_samples(curve[:, None])[0]),
        )
        drag(view.canvas, [corner(view, scatter, 0), mark + QPoint(3, 2)])
    settle(qtbot, document)
    view.grab()
    np.testing.assert_allclose(document.result.mixing[:, 0], curve / curve.max())
    (entry,) = pin_entries(view)
    assert not entry.menu().actions()[1].isEnabled()


def test_a_corner_is_pinned_to_a_lasso(qtbot, document, view, show):
    show(3)
    lasso_first_corner(view)
    samples = document.data.samples(slice(None))
    curve = samples[:, document.view.selection(samples)].mean(1)
    (entry,) = pin_entries(view)
    entry.menu().actions()[0].trigger()
    settle(qtbot, document)
    np.testing.assert_allclose(document.result.mixing[:, 0], curve / curve.max(), atol=0.01)


def test_the_solid_turns_by_mouse_and_by_key(document, view, show):
    show(4)
    alpha, scatter = view.canvas.panes
    front, start = corner(view, scatter, 2), at(view, alpha, (20, 200))
    drag(view.canvas, [start, start + QPoint(10, 0), start + QPoint(30, 0)])
    assert corner(view, scatter, 2).x() > front.x() + 15
    for _ in range(3):
        QTest.keyClick(view.canvas, Qt.Key.Key_Left)
    assert corner(view, scatter, 2) == front
    assert len(document.workspace.runs) == 1


def test_three_of_many_sources_can_be_chosen(document, view, show):
    sources = show(6)
    view.chooser.menu().aboutToShow.emit()
    view.chooser.menu().actions()[-1].trigger()
    assert view.chooser.text() == "Show 3"
    assert set(view.canvas.alpha.handles()) == {0, 1, 5}
    assert view.canvas.alpha.contours.polytope.max(0)[[0, 1, 5]].min() > 0.99
    hover(view.canvas, corner(view, view.canvas.alpha, 5))
    assert match(blend_image(document), sources[5]) > 0.9999
    show(3)
    assert not view.chooser.isVisible()


def test_the_wheel_zooms_and_a_double_click_restores(view, show):
    show(3)
    pane, viewport = view.canvas.scatter, view.canvas.viewport()
    held, other = corner(view, pane, 0), corner(view, pane, 1)
    motion = QPoint(), QPoint(0, 240), Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(viewport, QWheelEvent(QPointF(held), QPointF(held), *motion, False))
    assert (corner(view, pane, 0) - held).manhattanLength() <= 2
    assert corner(view, pane, 1).y() > other.y() + 30
    QTest.mouseDClick(viewport, LEFT, PLAIN, held + QPoint(60, 0))
    assert corner(view, pane, 1) == other


@pytest.mark.parametrize("grid", [(300,), (5, 8, 9)])
def test_signals_and_volumes_are_drawn_in_a_tall_dock_too(qtbot, document, view, show, grid):
    show(3, grid)
    view.resize(260, 500)
    settle(qtbot, document)
    view.grab()
    alpha, scatter = view.canvas.panes
    assert corner(view, scatter, 0).y() > corner(view, alpha, 1).y()
    click(view.canvas, corner(view, scatter, 1))
    assert document.view.position[0] == 1


def test_a_corner_pinned_far_inside_leaves_both_pictures_readable(qtbot, document, view, show):
    show(3)
    mixing = document.result.mixing.copy()
    mixing[:, 0] = mixing @ [0.15, 0.45, 0.4]
    document.commands.adjust(document.result.fit.model.with_mixing(mixing))
    settle(qtbot, document)
    for pane in view.canvas.panes:
        first, second, third = pane.handles().values()
        assert abs(np.linalg.det([second - first, third - first])) / 2 > 70**2


def test_a_small_panel_shows_one_picture_at_a_time(view, show):
    show(3)
    assert not view.switch_button.isVisible()
    view.resize(230, 280)
    for shown in ([True, False], [False, True]):
        QApplication.processEvents()
        assert [
            pane.isVisible() and pane.size().width() > 200 for pane in view.canvas.panes
        ] == shown
        QTest.mouseClick(view.switch_button, LEFT)


def test_an_error_while_painting_is_reported_and_does_not_end_the_process(
    qtbot, window, monkeypatch
):
    open_example(qtbot, window.document, "pictures")
    canvas = window.workbench.polytope.canvas
    with monkeypatch.context() as patch, qtbot.captureExceptions() as errors:
        patch.setattr(canvas.alpha, "_paint_simplex", lambda painter: 1 / 0)
        canvas.alpha.invalidate()
        canvas.grab()
    assert {kind for kind, *_ in errors} == {ZeroDivisionError}
    canvas.alpha.invalidate()
    assert not canvas.grab().toImage().allGray()
