from dataclasses import replace

import numpy as np
import pytest

import bss_gui
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.workflow.measure import curves as module
from bss_gui.workflow.measure.curves import curves_table, numbers_table, source_curves

ECHOES = np.arange(1, 13) * 12.0
DECAYS = np.exp(-ECHOES[:, None] / [40, 150])


def stripes(kind="echo_time"):
    maps = np.zeros((2, 40, 40))
    maps[0, :, ::2], maps[1, :, 1::2] = 100, 300
    return Dataset(np.tensordot(DECAYS, maps, 1), axis=ChannelAxis(kind, tuple(ECHOES)))


def run(data, mixing=DECAYS, **settings):
    everywhere = np.ones(data.grid, bool)
    return bss_gui.separate(data, model=NonNegativeModel(mixing), fit_mask=everywhere, **settings)


def test_each_source_gets_the_curve_of_its_own_pixels():
    curves = source_curves(run(stripes()))
    np.testing.assert_allclose(curves.measured, DECAYS * [100, 300], rtol=1e-4)
    np.testing.assert_allclose(curves.measured_to_scale, curves.signatures, rtol=1e-4)


def test_a_bounded_sample_does_not_fall_in_step_with_the_columns(monkeypatch):
    monkeypatch.setattr(module, "SAMPLE_PIXELS", 1000)
    result = run(stripes())
    result = replace(result, fit=replace(result.fit, defining_samples=(), foreground=None))
    np.testing.assert_allclose(source_curves(result).measured, DECAYS * [100, 300], rtol=1e-4)


def test_pixels_that_are_not_numbers_or_are_masked_are_left_out():
    data = stripes()
    data.stored[3, 0, 0], data.stored[:, 30:] = np.nan, 7 * data.stored[:, 30:]
    mask = np.ones(data.grid, bool)
    mask[25:] = False
    measured = source_curves(run(data, mask=mask)).measured
    np.testing.assert_allclose(measured, DECAYS * [100, 300], rtol=1e-4)


def test_a_source_that_dominates_nowhere_has_numbers_for_its_signature_only():
    result = run(stripes(), np.c_[DECAYS, np.exp(-ECHOES / 600)])
    header, rows = numbers_table(result, source_curves(result))
    assert header == ["Source", "Curve", "T2 or T2* (ms)"]
    assert [row[2] for row in rows[:5]] == pytest.approx([40, 40, 150, 150, 600], rel=1e-3)
    assert rows[5] == ["Source 3", "Measured", None]


def test_there_are_no_numbers_for_other_axes_or_after_equalising_gains():
    result = run(stripes("wavelength"))
    assert numbers_table(result, source_curves(result)) is None
    result = run(stripes(), equalise_gains=True)
    assert numbers_table(result, source_curves(result)) is None


def test_a_subtracted_baseline_leaves_slopes_but_no_enhancement():
    result = run(stripes("time"), DECAYS - DECAYS[0], baseline_frames=1)
    header, rows = numbers_table(result, source_curves(result))
    assert (header[-1], len(rows[0])) == ("Wash-out (%/min)", len(header))


def test_the_curves_table_follows_the_channels_that_were_kept():
    result = run(stripes(), DECAYS[1:], leave_out=(1,))
    header, rows = curves_table(result.prepared, result.names, source_curves(result).signatures)
    assert header == ["Channel", "Echo time (ms)", "Source 1", "Source 2"]
    assert rows[0] == ["Channel 2", 24, *DECAYS[1]]
