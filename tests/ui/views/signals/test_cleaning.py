from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.core.sample_axis import Event
from bss_gui.ui.dialogs.cleaning_dialog import CleaningDialog
from bss_gui.workflow.workspace import Workspace
from tests.methods.mcca.mixes import linear, resonators, saturated
from tests.ui.windows import LEFT, PLAIN, calm, shown

EVENTS = Event(12, 0, "<b>flash"), Event(13, 0.5, "eyes shut")


@pytest.fixture
def separate(qtbot, window):
    def run(data, method, **settings):
        window.document.open(Workspace(data, method, settings))
        window.document.commands.separate()
        calm(qtbot, window)
        return window.document.result

    return run


@pytest.fixture
def recording(rng):
    values = linear(resonators(rng, 3, 4000))
    units = ("uV",) * 3
    return Dataset(values, sample_rate=250, start_time=10, events=EVENTS, channel_units=units)


def tick(qtbot, window, lane):
    figure = window.workbench.source_traces.figure
    point = figure.mapFromScene(figure.names.mapToScene(figure.names.check_box_rect(lane).center()))
    QTest.mouseClick(figure.viewport(), LEFT, PLAIN, point)
    calm(qtbot, window)
    window.grab()


def test_a_ticked_source_leaves_the_channels_and_the_saved_file(
    qtbot, window, separate, recording, answer_file_dialogs, tmp_path
):
    result = separate(recording, "mcca")
    mixtures, sources = window.workbench.mixture_traces, window.workbench.source_traces
    before = mixtures.figure.lanes[0].y
    assert not sources.save.isVisible()
    tick(qtbot, window, 1)
    expected = bss_gui.without_sources(result, [1]).values
    lane = mixtures.figure.lanes[0]
    assert (lane.y.min(), lane.y.max()) == pytest.approx((expected[0].min(), expected[0].max()))
    assert np.ptp(lane.comparison - before) < 1e-6

    answer_file_dialogs(tmp_path / "clean.edf")
    QTest.mouseClick(sources.save, LEFT)
    calm(qtbot, window)
    saved = bss_gui.load(tmp_path / "clean.edf")
    assert saved.values == pytest.approx(expected, abs=1e-3)
    assert [event.onset for event in saved.events] == [2, 3]

    tick(qtbot, window, 1)
    assert window.document.run.removed == ()
    assert mixtures.figure.lanes[0].comparison is None


def test_a_filter_alone_is_shown_before_and_after(qtbot, window, separate, recording):
    separate(replace(recording, stored=recording.stored + 900), "mcca", high_pass=0.5)
    mixtures = window.workbench.mixture_traces
    assert mixtures.figure.lanes[0].height < 20
    QTest.keyClick(mixtures.stage, Qt.Key.Key_Down)
    calm(qtbot, window)
    assert mixtures.figure.lanes[0].y.min() > 880


def test_events_lie_at_their_samples_and_leave_the_spectrum(qtbot, window, separate, recording):
    separate(recording, "mcca")
    traces = window.workbench.source_traces
    assert traces.figure.marks.spans.tolist() == [[500, 500], [750, 875]]
    window.grab()
    QTest.keyClick(traces.domain, Qt.Key.Key_Down)
    calm(qtbot, window)
    assert not len(traces.figure.marks.spans)


def test_nonlinear_sources_cannot_be_ticked_and_say_so(qtbot, window, separate, rng):
    separate(Dataset(saturated(resonators(rng))), "kernel-mcca")
    tick(qtbot, window, 0)
    assert window.document.run.removed == ()
    assert "cannot be inverted" in window.workbench.source_traces.hint.toolTip()


def test_images_are_previewed_and_saved_from_the_dialog(
    qtbot, window, separate, answer_file_dialogs, tmp_path
):
    result = separate(bss_gui.example("perfusion"), "camns", n_sources=3)
    window.document.view.set_channel(8)
    window.menus.actions["Remove sources"].trigger()
    calm(qtbot, window)
    dialog = shown(window, CleaningDialog)
    assert np.array_equal(*(tile.colours for tile in dialog.preview.tiles))
    dialog.sources.setCurrentRow(0)
    QTest.keyClick(dialog.sources, Qt.Key.Key_Space)
    calm(qtbot, window)
    assert not np.array_equal(*(tile.colours for tile in dialog.preview.tiles))
    answer_file_dialogs(tmp_path / "clean.tif")
    QTest.mouseClick(dialog.accept_button, LEFT)
    calm(qtbot, window)
    expected = bss_gui.without_sources(result, [0]).values
    np.testing.assert_allclose(bss_gui.load(tmp_path / "clean.tif").values, expected, atol=1e-3)


def test_a_frontal_source_is_found_by_its_scalp_map_and_ticked(qtbot, window, separate, rng):
    names = ("Fp1", "Fp2", "C3", "C4", "O1", "O2")
    mixing = np.array([[9, 8, 1, 1, 0, 0], [0, 0, 1, 1, 5, 6], [1, -1, 4, -4, 1, -1]]).T
    truth = resonators(rng, 3, 4000)
    data = Dataset(mixing @ truth, sample_rate=250, channel_names=names)
    result = separate(data, "mcca", n_sources=3)
    frontal = np.abs(np.corrcoef(truth[0], result.sources)[0, 1:]).argmax()
    sources = window.workbench.source_traces
    image = sources.figure.lanes[frontal].row.scalp.image
    top, bottom = (image.pixelColor(48, y).hsvSaturation() for y in (4, 92))
    assert top > 150 > 30 > bottom

    QTest.mouseClick(sources.maps, LEFT)
    grid = shown(window, CleaningDialog).sources
    QTest.mouseClick(grid.viewport(), LEFT, PLAIN, grid.visualItemRect(grid.item(frontal)).center())
    assert window.document.run.removed == (frontal,)


def test_a_weak_source_is_named_after_the_channel_where_it_shows(window, separate, rng):
    truth = resonators(rng, 2, 4000)
    truth /= truth.std(axis=1, keepdims=True)
    values = np.array([[100, 5], [2, 4]]) @ truth
    result = separate(Dataset(values, sample_rate=250, channel_names=("Chest", "Abdomen")), "mcca")
    weak = np.abs(np.corrcoef(truth[1], result.sources)[0, 1:]).argmax()
    sources = window.workbench.source_traces
    assert sources.figure.lanes[weak].row.note == "at Abdomen"
    assert not sources.maps.isVisible()
