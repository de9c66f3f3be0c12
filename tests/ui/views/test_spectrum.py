import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from bss_gui.ui.views.spectrum import SpectrumView
from tests.ui.driving import LEFT, PLAIN, at, drag, open_example
from tests.ui.views.curve_scenes import caught_up, shown


@pytest.fixture
def view(qtbot, document):
    view = shown(qtbot, SpectrumView(document))
    assert "Press Separate" in view.message.text()
    open_example(qtbot, document, "perfusion", n_sources=3)
    caught_up(qtbot, view)
    return view


def drag_cut(view, *places, **options):
    points = [at(view.figure, view.figure.plot.vb, x, -1) for x in places]
    drag(view.figure, points, **options)
    return points[-1]


def test_dragging_the_cut_off_separates_only_on_release(qtbot, document, view):
    end = drag_cut(view, 3.5, 3, 2.3, release=False)
    assert (view.figure.label.toPlainText(), document.worker.busy) == ("2 sources", False)
    QTest.mouseRelease(view.figure.viewport(), LEFT, PLAIN, end)
    caught_up(qtbot, view)
    assert (len(document.result.sources), document.workspace.settings["n_sources"]) == (2, 2)
    assert view.figure.cut.value() == 2.5


def test_putting_it_back_makes_no_run(qtbot, document, view):
    drag_cut(view, 3.5, 8, 3.7)
    caught_up(qtbot, view)
    assert len(document.workspace.runs) == 1


def test_it_returns_when_the_run_is_cancelled(qtbot, document, view):
    QTest.keyClick(view.figure, Qt.Key.Key_Left)
    QTest.keyClick(view.figure, Qt.Key.Key_Return)
    assert document.worker.busy
    document.worker.cancel()
    caught_up(qtbot, view)
    assert view.figure.cut.value() == 3.5


def test_automatic_hands_the_choice_back(qtbot, document, view):
    QTest.mouseClick(view.automatic, LEFT)
    caught_up(qtbot, view)
    assert document.result.settings["n_sources"] is None
    assert not view.automatic.isEnabled()


def test_components_that_vanish_stay_on_the_plot(view):
    view.figure.show_spectrum(np.array([1, 0.1, 0, np.nan]), 2)
    view.grab()
    assert view.figure.plot.viewRange()[1][0] == pytest.approx(-8, abs=1)
