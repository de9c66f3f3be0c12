"""The limits beyond which a model leaves a value blank, adds a note or refuses a scan."""

import numpy as np
import pytest

import bss_gui
from benchmarks import quantities_cases as cases
from bss_gui.core.acquisition import Acquisition, ScanParameters
from bss_gui.core.errors import BssError
from bss_gui.methods.quantities.baseline import percent_of_baseline, shared_noise
from bss_gui.methods.quantities.estimates import Blank
from bss_gui.methods.quantities.phase_graph import echo_numbers
from bss_gui.methods.quantities.t1_weighting import excitation_tr
from tests.methods.quantities.test_models import B_VALUES, BOLUS, ECHOES, PLASMA, measured
from tests.methods.quantities.test_models import SECONDS as BOLUS_SECONDS

SECONDS = cases.FINE[::20]


def kinetics(curves, model="extended-tofts", step=1, **given):
    given = {"artery": PLASMA[::20][::step], "is_concentration": True, "delay": 0} | given
    return measured(curves[::step], "time", SECONDS[::step], model, **given)


def tissue(ktrans, kep, vp, noise=0.0, count=1):
    curve = cases.tissue(PLASMA, ktrans, kep, vp)[::20, None]
    return np.random.default_rng(0).normal(curve, noise, (len(curve), count))


def test_a_plasma_volume_over_one_is_impossible():
    assert kinetics(tissue(0.1, 0.5, 1.5)).blanks["vp"] == {Blank.IMPOSSIBLE: 1}


@pytest.mark.parametrize(
    ("name", "curves"),
    [("kep", tissue(0.02, 0.05, 0.05, 0.03, 100)), ("ktrans", tissue(0.2, 10, 0.4, 0.1, 100))],
)
def test_a_kinetic_value_that_noise_leaves_open_is_blank(name, curves):
    found = kinetics(curves)
    assert found.blanks[name][Blank.UNCERTAIN] > 30 and np.isfinite(found.maps["vp"]).any()


@pytest.mark.parametrize(("step", "is_noted"), [(1, False), (6, True)])
def test_frames_too_slow_for_the_first_pass_are_noted(step, is_noted):
    found = kinetics(tissue(0.2, 0.5, 0.02), step=step)
    assert ("Frames" in [check.topic for check in found.checks]) == is_noted


@pytest.mark.parametrize(("delay", "expected"), [(0.5, 0), (3, 3)])
def test_a_delay_under_a_second_is_put_down_to_interpolation(delay, expected):
    arriving = np.interp(cases.FINE - delay, cases.FINE, PLASMA)
    curve = cases.tissue(arriving, 0.2, 0.5, 0.05)[::20]
    found = kinetics(curve, artery=[cases.FINE, PLASMA], delay=None)
    assert found.setup.constants.delay == expected


def test_a_transit_time_that_noise_leaves_open_is_blank(rng):
    seconds, artery, curves = cases.bolus(np.full(200, 40.0), np.full(200, 3))
    noisy = rng.normal(curves, curves.max() / 4)
    found = measured(noisy, "time", seconds, "dsc", artery=artery, is_concentration=True)
    assert found.blanks["mtt"][Blank.UNCERTAIN] > 5


@pytest.mark.parametrize(
    ("model", "name", "kind", "axis"),
    [
        ("t2", "t2", "echo_time", np.arange(1, 201.0)),
        ("ivim", "d", "b_value", np.geomspace(10, 1000, 120)),
    ],
)
def test_a_decay_that_is_a_small_part_of_the_curve_is_a_poor_fit(model, name, kind, axis):
    curve = 2 + np.exp(-2 * axis / axis[-1]) + 0.3 * (-1) ** np.arange(len(axis))
    assert measured(curve, kind, axis, model).blanks[name] == {Blank.POOR_FIT: 1}


def test_a_rate_that_noise_leaves_open_is_blank(rng):
    times = np.array([100, 200, 300, 400, 500, 600.0])
    curves = rng.normal(1 - np.exp(-times[:, None] / 900), 0.04, (6, 300))
    assert measured(curves, "repetition_time", times, "t1").blanks["t1"][Blank.UNCERTAIN] > 20


def test_noise_is_reported_as_no_change_and_not_as_a_poor_fit(rng):
    blanks = kinetics(rng.normal(0, 0.1, (len(SECONDS), 50)), "tofts").blanks["ktrans"]
    assert blanks == {Blank.NO_CHANGE: 50}


def test_the_background_of_a_flip_angle_scan_gets_no_t1(rng):
    angles = np.array([2, 5, 10, 20.0])
    signal = np.outer(cases.gradient_echo(1, angles), np.arange(600) < 400)
    curves = cases.magnitude(rng, signal, signal.max() / 40)
    t1 = measured(curves, "flip_angle", angles, "t1", repetition_time=cases.TR).maps["t1"][0]
    assert np.isfinite(t1[:400]).all() and np.isfinite(t1[400:]).mean() < 0.05


def test_the_directions_of_a_shell_count_as_one_b_value():
    with pytest.raises(BssError, match="this data has 1"):
        measured(np.ones(3), "b_value", [995, 1000, 1005], "adc")


def test_ivim_needs_low_b_values():
    with pytest.raises(BssError, match="Measure ADC instead"):
        measured(np.ones(4), "b_value", [0, 500, 1000, 1500], "ivim")


@pytest.mark.parametrize(
    ("name", "d", "f", "d_star", "noise"),
    [
        ("d_star", 1e-3, 0.05, 0.02, 0.01),
        ("f", 1.5e-3, 0.1, 0.008, 0.02),
        ("d", 2e-4, 0.5, 0.01, 0.04),
    ],
)
def test_an_ivim_value_that_noise_leaves_open_is_blank(rng, name, d, f, d_star, noise):
    curve = (1 - f) * np.exp(-B_VALUES * d) + f * np.exp(-B_VALUES * d_star)
    curves = rng.normal(curve[:, None], noise, (len(curve), 200))
    assert measured(curves, "b_value", B_VALUES, "ivim").blanks[name][Blank.UNCERTAIN] > 20


def test_a_low_first_spin_echo_is_left_out_even_if_it_is_the_highest():
    curve = np.exp(-ECHOES / 50) * np.r_[0.9, np.ones(31)]
    found = measured(curve, "echo_time", ECHOES, "t2", echo_type="spin", stimulated_echoes=False)
    assert found.maps["t2"].item() == pytest.approx(50, rel=1e-3)


def test_fat_in_close_gradient_echoes_is_not_taken_for_stimulated_echoes():
    echoes = 1.15 * np.arange(1, 9)
    curve = np.exp(-echoes / 20) * (1 + 0.1 * (-1) ** np.arange(1, 9))
    assert not measured(curve, "echo_time", echoes, "t2").setup.constants.stimulated_echoes


@pytest.mark.parametrize("times", [[10, 20, 33, 47], [10, 10.1, 20, 80]])
def test_irregular_or_very_finely_spaced_echoes_are_no_train(times):
    assert echo_numbers(np.array(times, float)) is None


@pytest.mark.parametrize(("stated", "expected"), [(15, 15), (4000, None)])
def test_a_gradient_echo_tr_of_seconds_is_the_time_for_a_volume(stated, expected):
    assert excitation_tr(Acquisition((ScanParameters(repetition_time=stated),) * 2)) == expected


def test_enhancement_is_relative_only_to_a_clear_baseline():
    rise = np.r_[np.zeros(5), np.ones(5)]
    np.testing.assert_allclose(percent_of_baseline(2 + rise), 50 * rise)
    assert np.isnan(percent_of_baseline(0.001 + rise)).all()


def test_a_very_short_series_has_no_direction_left_for_the_noise(rng):
    assert shared_noise(rng.normal(size=(4, 2000))) == 0
    assert shared_noise(rng.normal(size=(6, 2000))) == pytest.approx(1, abs=0.15)


def test_a_t1_map_in_microseconds_is_refused():
    data = cases.perfusion(size=16).data
    with pytest.raises(BssError, match="µs"):
        bss_gui.quantify(data, "tofts", artery="parker", t10=np.full(data.grid, 1.2e6))


def test_three_inversion_times_are_fitted_as_an_ideal_inversion(rng):
    times, t1 = np.array([100, 700, 3000.0]), rng.uniform(300, 2000, 200)
    found = measured(np.abs(1 - 2 * np.exp(-times[:, None] / t1)), "inversion_time", times, "t1")
    np.testing.assert_allclose(found.maps["t1"][0], t1, rtol=0.02)


def test_a_recovery_that_starts_near_its_end_is_no_inversion():
    times = np.array([50, 150, 400, 900, 2000, 4000.0])
    found = measured(1 - 0.4 * np.exp(-times / 800), "inversion_time", times, "t1")
    assert found.blanks["t1"] == {Blank.IMPOSSIBLE: 1}


@pytest.mark.parametrize(("last", "is_molli"), [(3100, True), (6000, False)])
def test_a_marginal_inversion_factor_needs_times_that_follow_the_heartbeat(last, is_molli):
    times = np.array([100, 180, 1100, 1180, 2100, 2180, last])
    found = measured(1 - 2.05 * np.exp(-times / 1000), "inversion_time", times, "t1")
    assert found.setup.constants.look_locker == is_molli


def test_four_echoes_are_too_few_to_fit_a_noise_floor():
    times = np.array([10, 30, 50, 70.0])
    found = measured(np.hypot(np.exp(-times / 15), 0.05), "echo_time", times, "t2")
    assert found.maps["t2"].item() > 15.2


def test_three_echoes_are_too_few_for_the_phase_graph():
    with pytest.raises(BssError, match="at least 4 echoes"):
        measured([3, 2, 1], "echo_time", [10, 20, 30], "t2", stimulated_echoes=True)


def test_b1_outside_the_table_is_blank():
    angles = np.array([2, 5, 10, 20.0])
    curves = np.outer(cases.gradient_echo(1, angles), np.ones(5))
    b1 = np.array([[0.1, 1, 1, 1, 3]])
    found = measured(curves, "flip_angle", angles, "t1", repetition_time=cases.TR, b1=b1)
    assert found.blanks["t1"] == {Blank.NO_MAP: 2}


def test_a_few_unrelated_curves_may_change_in_opposite_directions():
    curves = np.c_[BOLUS, 500 - 0.5 * BOLUS]
    peaks = measured(curves, "time", BOLUS_SECONDS, "uptake").maps["peak"][0]
    assert peaks[0] > 0 > peaks[1]


def test_each_kind_of_missing_uptake_has_its_own_reason(rng):
    flat = np.full(len(BOLUS), 100.0)
    others = [flat, flat + 0.02 * (BOLUS - 100), flat - 0.1 * (BOLUS - 100)]
    curves = rng.normal(np.transpose([*[BOLUS] * 400, *others]), 0.1)
    blanks = measured(curves, "time", BOLUS_SECONDS, "uptake").blanks["peak"]
    assert blanks == {Blank.NO_CHANGE: 1, Blank.SMALL_CHANGE: 1, Blank.WRONG_DIRECTION: 1}


def test_noise_does_not_raise_the_peak_of_a_plateau_much(rng):
    plateau = np.interp(BOLUS_SECONDS, [40, 80], [100, 200])
    curves = rng.normal(plateau[:, None], 6, (len(plateau), 300))
    assert np.nanmedian(measured(curves, "time", BOLUS_SECONDS, "uptake").maps["peak"]) < 109


def test_a_series_of_few_frames_is_not_smoothed_and_has_no_r_squared():
    found = measured([100, 100, 200, 130, 110], "time", 60.0 * np.arange(5), "uptake")
    assert found.maps["peak"].item() == pytest.approx(100)
    assert np.isnan(found.maps["peak_quality"]).all()


def test_a_sharp_bolus_in_a_noisy_curve_keeps_its_peak_and_arrival(rng):
    seconds = 16.0 * np.arange(25)
    clean = np.r_[np.full(4, 100), 420, np.linspace(330, 250, 20)]
    found = measured(rng.normal(clean[:, None], 18, (25, 300)), "time", seconds, "uptake")
    assert np.nanmedian(found.maps["peak"]) == pytest.approx(320, rel=0.05)
    assert 48 < np.nanmedian(found.maps["arrival"]) < 52
