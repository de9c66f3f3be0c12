from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from bss_gui.core.dataset import Dataset
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.ui.state.view_state import Blend
from bss_gui.ui.views.signals.mixtures import MixtureTraces
from bss_gui.ui.views.signals.sources import SourceTraces
from bss_gui.ui.views.signals.traces import link_views
from bss_gui.workflow.workspace import Workspace
from tests.ui.driving import LEFT, at, click, drag, hover
from tests.ui.views.curve_scenes import caught_up, open_run, shown, tick, turn_wheel, two_tissues

TONES = 1 + np.sin(2 * np.pi * np.outer([5, 20], np.arange(4001) / 100))
MIXING = np.array([[1, 0.2], [0.5, 0.5], [0.1, 1]])


@pytest.fixture
def sources(qtbot, document):
    return shown(qtbot, SourceTraces(document), 330)


@pytest.fixture
def mixtures(qtbot, document, sources):
    mixtures = shown(qtbot, MixtureTraces(document), 330)
    mixtures.move(600, 0)
    link_views(mixtures, sources)
    open_run(qtbot, document, Dataset(MIXING @ TONES, sample_rate=100), MIXING)
    caught_up(qtbot, mixtures)
    return mixtures


def place(view, sample, lane=0.5):
    return at(view.figure, view.figure.plot.vb, sample, lane)


def shown_span(qtbot, view):
    caught_up(qtbot, view)
    return view.figure.plot.viewRange()[0]


def tick_labels(view):
    ticks = view.figure.ticks
    ((spacing, values),) = ticks.tickValues(*view.visible_range.span, 400)
    return ticks.tickStrings(values, 1, spacing)


def type_rate(qtbot, view, text):
    view.rate.selectAll()
    QTest.keyClicks(view.rate, text)
    QTest.keyClick(view.rate, Qt.Key.Key_Return)
    caught_up(qtbot, view)


def test_zooming_and_panning_either_moves_both(qtbot, mixtures, sources):
    turn_wheel(mixtures.figure, place(mixtures, 1000), 1)
    assert shown_span(qtbot, sources) == pytest.approx([250, 3250], abs=10)
    drag(sources.figure, [place(sources, sample) for sample in (2000, 1800, 1500)])
    assert shown_span(qtbot, mixtures) == pytest.approx([750, 3750], abs=25)
    QTest.keyClick(sources.figure, Qt.Key.Key_Right)
    assert shown_span(qtbot, mixtures) == pytest.approx([1000, 4000])
    QTest.mouseClick(mixtures.show_all_button, LEFT)
    assert shown_span(qtbot, sources) == [0, 4000]


def test_the_mouse_moves_the_cursor_in_both(qtbot, document, mixtures, sources):
    hover(mixtures.figure, place(mixtures, 900))
    hover(mixtures.figure, place(mixtures, 1000))
    assert document.view.hover[0] == pytest.approx(1000, abs=10)
    click(mixtures.figure, place(mixtures, 3000, 2.5))
    caught_up(qtbot, sources)
    assert document.view.channel == 2
    assert sources.figure.crosshair.value() == pytest.approx(3000, abs=10)


def test_the_power_spectrum_peaks_at_each_sources_tone(qtbot, mixtures, sources):
    QTest.keyClick(mixtures.domain, Qt.Key.Key_Down)
    caught_up(qtbot, sources)
    ticks = sources.figure.ticks
    peaks = [lane.x[lane.y.argmax()] for lane in sources.figure.lanes]
    assert ticks.tickStrings(peaks, 1, 1) == ["5", "20"]
    hover(sources.figure, place(sources, peaks[0]))
    hover(sources.figure, place(sources, peaks[1]))
    assert float(sources.figure.frequency.toPlainText()) == pytest.approx(20, abs=0.2)
    assert sources.domain.currentText() == "Power spectrum"


def test_the_fit_range_is_made_dragged_undone_and_cleared(qtbot, document, mixtures):
    tick(qtbot, mixtures, mixtures.use_fit_range)
    assert document.workspace.fit_range == (1000, 3001)
    drag(mixtures.figure, [place(mixtures, sample) for sample in (3000, 3200, 3500)])
    assert document.workspace.fit_range == pytest.approx((1000, 3500), abs=15)
    document.undo()
    caught_up(qtbot, mixtures)
    assert mixtures.fit_range.getRegion() == (1000, 3000)
    tick(qtbot, mixtures, mixtures.use_fit_range)
    assert document.workspace.fit_range is None
    assert not mixtures.fit_range.isVisible()


def test_a_drag_with_shift_sweeps_out_the_range(document, mixtures):
    figure, shift = mixtures.figure, Qt.KeyboardModifier.ShiftModifier
    QTest.mousePress(figure.viewport(), LEFT, shift, place(mixtures, 2000))
    for sample in (1500, 500):
        hover(figure, place(mixtures, sample))
    QTest.mouseRelease(figure.viewport(), LEFT, shift, place(mixtures, 500))
    assert document.workspace.fit_range == pytest.approx((500, 2000), abs=15)


def test_a_drag_inside_a_range_that_fills_the_view_pans(qtbot, document, mixtures):
    document.apply_edit(fit_range=(100, 3900))
    QTest.keyClick(mixtures.figure, Qt.Key.Key_Plus)
    caught_up(qtbot, mixtures)
    drag(mixtures.figure, [place(mixtures, sample) for sample in (2000, 1900, 1700)])
    assert document.workspace.fit_range == (100, 3900)
    assert shown_span(qtbot, mixtures) == pytest.approx([1300, 3300], abs=15)


def test_a_corrected_rate_relabels_the_same_samples(qtbot, document, mixtures, sources):
    QTest.keyClick(mixtures.figure, Qt.Key.Key_Plus)
    type_rate(qtbot, mixtures, "50")
    assert shown_span(qtbot, sources) == [1000, 3000]
    assert tick_labels(sources) == ["20", "30", "40", "50", "60"]
    for wrong in ("fast", "-3", "0", "nan", "1 2"):
        type_rate(qtbot, mixtures, wrong)
        assert (document.data.sample_rate, mixtures.rate.text()) == (50, "50")


def test_many_channels_scroll_and_those_left_out_are_dimmed(qtbot, document, mixtures, rng):
    document.open(Workspace(Dataset(rng.random((200, 20_000), np.float32))))
    document.set_setting("leave_out", (5,))
    caught_up(qtbot, mixtures)
    turn_wheel(mixtures.figure, QPoint(20, 100), -1)
    caught_up(qtbot, mixtures)
    lanes = mixtures.figure.lanes
    assert len(lanes) < 20
    assert [(lane.row.name, lane.row.dimmed) for lane in lanes[:2]] == [
        ("Channel 4", False),
        ("Channel 5", True),
    ]
    assert mixtures.figure.ticks.labelText == "<span>Sample</span>"


def test_a_long_recording_shows_its_one_spike(qtbot, document, mixtures):
    stored = np.zeros((1, 5_000_000), np.int8)
    stored[0, 3_333_331] = 9
    document.open(Workspace(Dataset(stored)))
    caught_up(qtbot, mixtures)
    assert mixtures.figure.lanes[0].y.max() == 9


def test_previews_and_hiding_change_the_lanes(qtbot, document, mixtures, sources):
    document.replace_run(replace(document.run, hidden=(0,)))
    document.view.set_preview_model(NonNegativeModel(MIXING / 10))
    document.view.set_blend(Blend(np.array([1, -2, 0]), "Here"))
    caught_up(qtbot, sources)
    (source,), (blend,) = sources.figure.lanes, mixtures.figure.lanes
    assert (source.row.name, source.y.max()) == (
        "Source 2",
        pytest.approx(10 * TONES[1].max(), 1e-4),
    )
    assert (blend.row.name, blend.y.min()) == ("Here", pytest.approx(-0.8 * TONES[1].max(), 1e-4))


@pytest.mark.parametrize("values", [[[1.0], [2.0]], [[np.nan, np.inf, 0], [3e38, -3e38, 0]]])
def test_odd_recordings_and_images_draw_without_fault(qtbot, document, mixtures, values):
    document.open(Workspace(Dataset(np.array(values))))
    for _ in range(2):
        caught_up(qtbot, mixtures)
        assert len(mixtures.figure.lanes) == 2
        QTest.keyClick(mixtures.domain, Qt.Key.Key_Down)
    document.open(Workspace(two_tissues()))
    caught_up(qtbot, mixtures)
    assert mixtures.message.isVisible()
