import numpy as np
import pytest

import bss_gui
from benchmarks.quantities_cases import scan
from bss_gui.core.dataset import Dataset
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.ui.views.curves.probe import ProbeView
from bss_gui.workflow.workspace import Workspace
from tests.ui.views.curve_scenes import (
    CURVES,
    caught_up,
    export,
    open_run,
    pasted,
    shown,
    two_tissues,
)


@pytest.fixture
def view(qtbot, document):
    return shown(qtbot, ProbeView(document))


def point_at(qtbot, view, position):
    view.document.view.set_hover(position)
    caught_up(qtbot, view)
    return {curve.name: curve for curve in view.figure.curves}


def test_before_a_run_it_shows_the_hovered_pixel_or_else_the_crosshair(qtbot, document, view):
    assert "Open data" in view.message.text()
    document.open(Workspace(two_tissues()))
    np.testing.assert_allclose(point_at(qtbot, view, (0, 0))["Data"].values, 400 * CURVES[:, 0])
    np.testing.assert_allclose(point_at(qtbot, view, None)["Data"].values, 200 * CURVES[:, 1])


def test_the_parts_stack_up_to_the_fit_and_can_be_copied(qtbot, document, view):
    open_run(qtbot, document)
    curves = point_at(qtbot, view, (3, 4))
    assert list(curves) == ["Data", "Fit", "Source 1: 49%", "Source 2: 51%"]
    np.testing.assert_allclose(curves["Source 2: 51%"].band[1], 400 * CURVES.sum(1), rtol=1e-4)
    assert "residual is 0.0%" in view.summary.text()
    export(view, "Copy curve")
    assert list(map(float, pasted()[1][1:])) == pytest.approx([0, 300, 300, 100, 200], rel=1e-4)


def test_it_follows_a_trial(qtbot, document, view):
    open_run(qtbot, document)
    document.view.set_preview_model(NonNegativeModel(CURVES[:, ::-1]))
    assert "Source 2: 100%" in point_at(qtbot, view, (0, 0))


def test_masked_pixels_and_gaps_get_no_fit_or_misfit(qtbot, document, view):
    data, mask = two_tissues(), np.ones((16, 16), bool)
    data.stored[:, 1, 1], data.stored[2, 1, 2], mask[0] = np.nan, np.inf, False
    open_run(qtbot, document, data, mask=mask)
    assert "Fit" not in point_at(qtbot, view, (0, 0))
    assert "outside the mask" in view.summary.text()
    for position in ((1, 1), (1, 2)):
        point_at(qtbot, view, position)
        assert "residual" not in view.summary.text()


def test_the_fit_of_linear_mcca_includes_the_channels_means(qtbot, document, view):
    tones = np.sin(np.outer([0.1, 0.37], np.arange(3000)))
    data = Dataset(np.array([[1, 0.5], [0.3, 1]]) @ tones + [[50], [-20]])
    document.open(Workspace(data))
    document.add_run(bss_gui.separate(data, "mcca"))
    curves = point_at(qtbot, view, (700,))
    np.testing.assert_allclose(curves["Fit"].values, data.stored[:, 700], atol=1e-3)


def test_a_measurement_shows_its_fit_and_numbers_or_why_there_are_none(qtbot, document, view):
    echoes = np.arange(1, 9) * 10.0
    data = scan(np.c_[np.exp(-echoes / 50), np.ones(8), np.ones(8)], "echo_time", echoes)
    found = bss_gui.quantify(data, "t2", np.array([True, True, False]))
    document.open(Workspace(data, measurements=(found,)))
    curves = point_at(qtbot, view, (0, 0))
    np.testing.assert_allclose(curves["Fit, R² 1.000"].values, curves["Data"].values, rtol=1e-3)
    assert view.summary.text().split(" · ")[0].split()[-2:] == ["50", "ms"]
    for position, words in (((0, 1), "no change above the noise"), ((0, 2), "outside")):
        point_at(qtbot, view, position)
        assert words in view.summary.text()
