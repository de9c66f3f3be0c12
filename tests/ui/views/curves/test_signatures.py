from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyqtgraph as pg
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.fit import Repeatability
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.ui.views import tables
from bss_gui.ui.views.curves.signatures import SignaturesView
from bss_gui.ui.widgets.image_export import render_image
from tests.ui.driving import at, click, hover
from tests.ui.views.curve_scenes import (
    CURVES,
    caught_up,
    export,
    open_run,
    pasted,
    shown,
    tick,
    two_tissues,
)


@pytest.fixture
def view(qtbot, document):
    open_run(qtbot, document)
    return shown(qtbot, SignaturesView(document))


def change_result(qtbot, view, hidden=(), **changes):
    run = view.document.run
    view.document.replace_run(replace(run, hidden=hidden, result=replace(run.result, **changes)))
    caught_up(qtbot, view)


def test_it_says_why_there_is_nothing_to_show(qtbot, document, view):
    change_result(qtbot, view, fit=replace(document.result.fit, model=SimpleNamespace(mixing=None)))
    assert "nonlinear" in view.message.text()
    document.open(None)
    caught_up(qtbot, view)
    assert "Press Separate" in view.message.text()
    assert not view.figure.isVisible()


def test_curves_are_in_the_datas_units_and_follow_names_colours_and_hiding(qtbot, view):
    change_result(qtbot, view, (0,), names=("Fast", "<b>Slow"), colours=("#111111", "#222222"))
    (line,) = view.figure.curves
    assert (line.name, line.colour) == ("<b>Slow", "#222222")
    np.testing.assert_allclose(line.values, 200 * CURVES[:, 1], rtol=1e-4)


def test_the_scale_can_be_the_change_or_a_peak_of_one(qtbot, view):
    for expected in ((CURVES - CURVES[0]) * [400, 200], CURVES):
        QTest.keyClick(view.scale, Qt.Key.Key_Down)
        caught_up(qtbot, view)
        drawn = np.transpose([curve.values for curve in view.figure.curves])
        np.testing.assert_allclose(drawn, expected, atol=0.01)


def test_a_trial_replaces_the_curves_within_their_bands(qtbot, document, view):
    spread = Repeatability(CURVES - 0.1, CURVES + 0.1, Check("", "good", ""))
    change_result(qtbot, view, fit=replace(document.result.fit, repeatability=spread))
    document.view.set_preview_model(NonNegativeModel(CURVES**2))
    caught_up(qtbot, view)
    np.testing.assert_allclose(view.figure.curves[0].values, 400 * CURVES[:, 0] ** 2, rtol=1e-4)
    np.testing.assert_allclose(view.figure.curves[0].band[1], 400 * CURVES[:, 0] + 40, rtol=1e-4)


def test_many_sources_get_a_plot_each_and_a_click_enlarges_that_map(qtbot, document, view, rng):
    mixing = np.eye(16, 12) + 0.1
    open_run(qtbot, document, Dataset(np.tensordot(mixing, rng.random((12, 16, 16)), 1)), mixing)
    caught_up(qtbot, view)
    boxes = view.grid.boxes()
    assert (view.grid.isVisible(), view.figure.isVisible(), len(boxes)) == (True, False, 12)
    click(view.grid, boxes[7].center().toPoint())
    assert document.view.display_options.enlarged == "source/7"
    tick(qtbot, view, view.separate_plots)
    assert len(view.figure.curves) == 12


def test_a_click_or_key_picks_a_loaded_channel_even_when_some_are_left_out(qtbot, document, view):
    open_run(qtbot, document, mixing=CURVES[2:], leave_out=(1, 2))
    click(view.figure, at(view.figure, view.figure.plot.vb, 61, 0.5))
    QTest.keyClick(view.figure, Qt.Key.Key_Right)
    caught_up(qtbot, view)
    assert (document.view.channel, view.figure.marker.value()) == (7, 70)


def test_pointing_at_a_name_fades_the_other_sources(view):
    def opacities():
        return sorted(item.opacity() for item in view.figure.plot.vb.childGroup.childItems())

    before = opacities()
    hover(view.figure, QPoint(100, 100))
    hover(view.figure, QPoint(30, 10))
    assert sum(opacity < 1 for opacity in opacities()) == 2
    hover(view.figure, QPoint(100, 100))
    assert opacities() == before


def test_the_marker_is_on_the_screen_but_not_in_a_picture(qtbot, document, view):
    picture, screen = render_image(view.figure), view.figure.grab().toImage()
    document.view.set_channel(5)
    caught_up(qtbot, view)
    assert view.figure.grab().toImage() != screen
    assert render_image(view.figure) == picture


def test_lines_and_dots_keep_their_weight_in_a_picture(view):
    def coloured_share(image):
        pixels = pg.functions.ndarray_from_qimage(image)[..., :3].astype(int)
        return (np.ptp(pixels, axis=-1) > 100).mean()

    on_screen = coloured_share(view.figure.grab().toImage())
    assert coloured_share(render_image(view.figure)) == pytest.approx(on_screen, rel=0.25)


def test_unrelated_contrasts_are_named_and_have_no_baseline(qtbot, document, view):
    data = replace(two_tissues().with_channels([0, 4]), axis=None, channel_names=("T1", "FLAIR"))
    data = replace(data, acquisition=replace(data.acquisition, is_series=False))
    open_run(qtbot, document, data, CURVES[[0, 4]])
    caught_up(qtbot, view)
    assert view.figure.plot.getAxis("bottom").tickStrings([1, 2], 1, 1) == ["T1", "FLAIR"]
    assert view.scale.findData("change") < 0


def test_curves_copy_from_the_menu(view):
    export(view, "Copy curves")
    header, first, *_ = pasted()
    assert float(first[header.index("Source 2: Signal")]) == pytest.approx(100, rel=1e-3)


def test_saving_writes_a_table_but_never_over_the_input(
    qtbot, document, view, tmp_path, monkeypatch
):
    path = tmp_path / "table.csv"
    monkeypatch.setattr(tables, "ask_new_file", lambda *_: path)
    export(view, "Save curves as CSV…")
    written = path.read_text()
    assert written.startswith("Channel,Time (s),Source 1: Signal")
    open_run(qtbot, document, replace(two_tissues(), origin=Origin(files=(path,))))
    export(view, "Save curves as CSV…")
    assert path.read_text() == written
    assert "part of the input" in view.findChild(QMessageBox).text()
