from dataclasses import replace

import numpy as np
import pytest

import bss_gui
from benchmarks import quantities_cases as cases
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Preparation, Prepared
from bss_gui.methods.preparation.steps import prepare
from bss_gui.workflow.measure.maps import (
    check_request,
    measure_prepared,
    needs_sources,
    recompute_measurement,
    restore_measurement,
)
from bss_gui.workflow.measure.numbers import region_numbers
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.regions.region import Region

ECHOES = np.arange(1, 7) * 15.0
T2 = MeasureRequest(model="t2")


def echoes(fourth=1.0):
    """A square with a T2 of 60 ms in noisy air. The fourth echo is multiplied by `fourth`."""
    values = np.abs(np.random.default_rng(0).normal(0, 0.5, (6, 24, 24)))
    values[:, 6:18, 6:18] += 1000 * np.exp(-ECHOES / 60)[:, None, None]
    values[3] *= fourth
    return cases.scan(values, "echo_time", ECHOES)


def test_only_the_kept_channels_and_the_mask_are_fitted():
    mask = np.zeros((24, 24), bool)
    mask[8:12, 8:12] = True
    inputs = prepare(echoes(1.6), Preparation(leave_out=(4,), correct_motion=False), mask=mask)
    t2 = measure_prepared(T2, inputs, None).maps["t2"]
    np.testing.assert_allclose(t2[mask], 60, rtol=0.01)
    assert np.isnan(t2[~mask]).all()


def test_the_fit_sees_the_signal_before_gain_equalisation():
    inputs = prepare(echoes(), Preparation(equalise_gains=True, correct_motion=False))
    assert measure_prepared(T2, inputs, None).maps["t2"][12, 12] == pytest.approx(60, rel=0.01)


@pytest.mark.parametrize("factor", [0, np.nan])
def test_a_blank_volume_is_left_out_with_a_note(factor):
    found = measure_prepared(T2, Prepared.as_loaded(echoes(factor)), None)
    np.testing.assert_allclose(found.maps["t2"][6:18, 6:18], 60, rtol=0.01)
    assert not found.setup.mask[0, 0]
    assert [check.finding[-3:] for check in found.checks] == [" 4."]
    (row,) = region_numbers(found, [Region("All", "", np.isfinite(found.maps["t2"]))])
    assert row.numbers["t2"].value == pytest.approx(60, rel=0.01)


def test_blank_volumes_are_named_when_too_few_channels_remain():
    with pytest.raises(BssError, match=r"zero or missing.*2 different echo times"):
        measure_prepared(T2, Prepared.as_loaded(echoes(0).with_channels([0, 3])), None)


def test_a_concentration_of_zero_before_the_bolus_is_not_blank():
    curve = np.r_[np.zeros(4), 1, 3, 2, 1.5, 1.2, 1]
    data = cases.scan(curve[:, None, None] * np.ones((4, 4)), "time", np.arange(10.0))
    request = MeasureRequest(model="uptake", constants={"is_concentration": True})
    assert len(measure_prepared(request, Prepared.as_loaded(data), None).setup.channels) == 10


def test_a_given_baseline_does_not_reach_into_the_bolus_past_a_blank_frame():
    curve = np.r_[100, 0, 100, 100, 400, 300, 280, 260]
    data = cases.scan(curve[:, None, None] * np.ones((4, 4)), "time", np.arange(8.0))
    request = MeasureRequest(model="uptake", constants={"baseline_frames": 4})
    found = measure_prepared(request, Prepared.as_loaded(data), None)
    np.testing.assert_allclose(found.maps["peak"], 300)


def test_a_saved_measurement_is_recomputed_or_restored():
    inputs = Prepared.as_loaded(echoes())
    first = measure_prepared(T2, inputs, None)
    np.testing.assert_equal(recompute_measurement(first.setup, inputs).maps, first.maps)
    saved = {name: values + 1 for name, values in first.maps.items()}
    np.testing.assert_equal(
        restore_measurement(first.setup, inputs, saved, first.blanks).maps, saved
    )
    other = replace(inputs, settings=Preparation(leave_out=(2,)))
    with pytest.raises(BssError, match="other data"):
        restore_measurement(first.setup, other, saved, first.blanks)


def test_a_request_is_checked_without_fitting():
    check_request(T2, echoes())
    with pytest.raises(BssError, match="b-values"):
        check_request(MeasureRequest(model="adc"), echoes())
    frames = cases.scan(np.ones((9, 2, 2)), "time", np.arange(9.0))
    with pytest.raises(BssError, match="repetition_time and flip_angle"):
        check_request(MeasureRequest(model="tofts"), frames)


def test_only_an_aif_from_the_sources_needs_a_separation():
    assert needs_sources(MeasureRequest(model="tofts"))
    assert not needs_sources(MeasureRequest(model="tofts", aif_origin="parker"))
    assert not needs_sources(T2)
    inputs = Prepared.as_loaded(cases.perfusion(size=16).data)
    with pytest.raises(BssError, match="separate first"):
        measure_prepared(MeasureRequest(model="tofts"), inputs, None)


def test_maps_that_are_fitted_on_several_threads_equal_those_of_one(monkeypatch):
    data = bss_gui.example("echoes")
    whole = bss_gui.quantify(data, "t2")
    monkeypatch.setattr("bss_gui.workflow.measure.maps.MAX_CHUNK_VOXELS", 100)
    threaded = bss_gui.quantify(data, "t2")
    np.testing.assert_allclose(threaded.maps["t2"], whole.maps["t2"], rtol=1e-4)
    assert threaded.blanks == whole.blanks
