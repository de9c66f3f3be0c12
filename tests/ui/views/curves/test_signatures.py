from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyqtgraph as pg
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

from bss_gui.core.check import Check
from bss_gui.core.dataset import Origin
from bss_gui.core.fit import Repeatability
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.ui.views import tables
from bss_gui.ui.views.curves.axis import distinct_parts
from bss_gui.ui.views.curves.signatures import SignaturesView
from bss_gui.ui.widgets.pictures import picture_of
from tests.ui.driving import at, click, hover
from tests.ui.views.curve_scenes import (
    CURVES,
    caught_up,
    cells,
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


def test_curves_and_numbers_follow_names_colours_and_hiding(qtbot, view):
    assert cells(view.table)[0] == ["Source 1", "40", "225", "−30", "300"]
    change_result(qtbot, view, (0,), names=("Fast", "<b>Slow"), colours=("#111111", "#222222"))
    line, dots = view.figure.curves
    assert (line.name, line.colour, dots.colour) == ("<b>Slow", "#222222", "#222222")
    np.testing.assert_allclose(line.values, CURVES[:, 1])
    assert [row[:2] for row in cells(view.table)] == [["<b>Slow", "100"], ["measured", "100"]]


def test_the_boxes_subtract_the_baseline_and_put_things_away(qtbot, view):
    for box in (view.relative, view.measured, view.numbers):
        tick(qtbot, view, box)
    drawn = np.transpose([curve.values for curve in view.figure.curves])
    np.testing.assert_allclose(drawn, CURVES - CURVES[0])
    assert not view.table.isVisible()


def test_a_trial_replaces_the_signatures_and_their_bands_for_a_while(qtbot, document, view):
    spread = Repeatability(CURVES - 0.1, CURVES + 0.1, Check("", "good", ""))
    change_result(qtbot, view, repeatability=spread)
    document.view.set_trial(NonNegativeModel(CURVES**2))
    caught_up(qtbot, view)
    np.testing.assert_allclose(view.figure.curves[0].values, CURVES[:, 0] ** 2)
    assert view.figure.curves[0].band is None
    document.view.set_trial(None)
    caught_up(qtbot, view)
    np.testing.assert_allclose(view.figure.curves[0].band[1], CURVES[:, 0] + 0.1)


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


@pytest.mark.parametrize(
    ("value", "text"),
    [(3454227.0, "3.45M"), (999_999.0, "1M"), (1137.2, "1137"), (-0.01234, "−0.0123"), (1, "1")],
)
def test_numbers_are_shown_briefly(value, text):
    assert tables.short(value) == text


def test_the_marker_is_on_the_screen_but_not_in_a_picture(qtbot, document, view):
    picture, screen = picture_of(view.figure), view.figure.grab().toImage()
    document.view.set_channel(5)
    caught_up(qtbot, view)
    assert view.figure.grab().toImage() != screen
    assert picture_of(view.figure) == picture


def test_lines_and_dots_keep_their_weight_in_a_picture(view):
    def coloured_share(image):
        pixels = pg.functions.ndarray_from_qimage(image)[..., :3].astype(int)
        return (np.ptp(pixels, axis=-1) > 100).mean()

    on_screen = coloured_share(view.figure.grab().toImage())
    assert coloured_share(picture_of(view.figure)) == pytest.approx(on_screen, rel=0.25)


def test_unrelated_contrasts_are_named_and_have_no_numbers(qtbot, document, view):
    data = replace(two_tissues().with_channels([0, 4]), axis=None, channel_names=("T1", "FLAIR"))
    open_run(qtbot, document, data, CURVES[[0, 4]])
    caught_up(qtbot, view)
    assert view.figure.plot.getAxis("bottom").tickStrings([1, 2], 1, 1) == ["T1", "FLAIR"]
    assert not view.table.isVisible()
    assert distinct_parts(["EEG Fp1-Ref", "EEG Fz-Ref"]) == ["Fp1", "Fz"]


def test_numbers_copy_with_the_keyboard_and_curves_from_the_menu(qtbot, view):
    view.activateWindow()
    view.table.setFocus()
    qtbot.waitUntil(view.table.hasFocus)
    QTest.keyClick(view.table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert pasted()[1][:3] == ["Source 1", "Signature", "40.0"]
    export(view, "Copy curves")
    header, first, *_ = pasted()
    assert float(first[header.index("Source 2 measured")]) == pytest.approx(100, rel=0.03)


def test_saving_writes_a_table_but_never_over_the_input(
    qtbot, document, view, tmp_path, monkeypatch
):
    path = tmp_path / "table.csv"
    monkeypatch.setattr(tables, "ask_new_file", lambda *_: path)
    export(view, "Save numbers as CSV…")
    written = path.read_text()
    assert written.startswith("Source,Curve,Time to peak (s)")
    open_run(qtbot, document, replace(two_tissues(), origin=Origin(files=(path,))))
    export(view, "Save curves as CSV…")
    assert path.read_text() == written
    assert "part of the input" in view.findChild(QMessageBox).text()
