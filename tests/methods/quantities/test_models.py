import csv
from dataclasses import replace

import numpy as np
import pytest

import bss_gui
from benchmarks import quantities_cases as cases
from benchmarks.quantities_cases import magnitude, percent_off, scan
from bss_gui.methods.quantities.baseline import baseline_of, percent_of_baseline
from bss_gui.methods.quantities.estimates import Blank

ECHOES = np.arange(1, 33) * 10.0
SECONDS = np.arange(31) * 10.0
BOLUS = np.interp(SECONDS, [0, 40, 100, 300], [100, 100, 400, 300])
PLASMA = cases.blood() / (1 - cases.HAEMATOCRIT)
B_VALUES = np.array([0, 10, 20, 40, 80, 140, 200, 300, 500, 800.0])


def measured(values, kind, axis, model, **given):
    data = scan(values, kind, axis)
    return bss_gui.quantify(data, model, np.ones(data.grid, bool), **given)


def maps(*arguments, **given):
    return {name: values.squeeze() for name, values in measured(*arguments, **given).maps.items()}


@pytest.mark.parametrize("scale", [1e-9, 1e6])
def test_a_clean_decay_gives_its_time_in_any_unit_and_order(scale, rng):
    echoes, t2 = rng.permutation(ECHOES), np.array([8, 45, 300, 2000])
    found = maps(scale * np.exp(-echoes[:, None] / t2), "echo_time", echoes, "t2")
    np.testing.assert_allclose(found["t2"], t2, rtol=1e-3)
    assert (found["t2_quality"] > 0.9999).all()


@pytest.mark.parametrize("t2", [20, 80])
def test_the_noise_floor_does_not_lengthen_the_decay(t2, rng):
    curves = magnitude(rng, np.exp(-ECHOES / t2)[:, None].repeat(500, 1), 0.05)
    assert np.nanmedian(maps(curves, "echo_time", ECHOES, "t2")["t2"]) == pytest.approx(
        t2, rel=0.04
    )


def test_the_plateau_of_fluid_is_not_taken_for_noise():
    curve = 0.55 * np.exp(-ECHOES / 2000) + 0.45 * np.exp(-ECHOES / 80)
    assert 300 < maps(curve, "echo_time", ECHOES, "t2")["t2"] < 2000


def test_two_echoes_suffice_and_a_weak_first_echo_is_left_out():
    curve = np.exp(-ECHOES / 70)
    two = maps(curve[[0, 7]], "echo_time", ECHOES[[0, 7]], "t2")
    assert two["t2"] == pytest.approx(70, rel=1e-3)
    assert np.isnan(two["t2_quality"])
    found = measured(np.r_[0.6, curve[1:]], "echo_time", ECHOES, "t2")
    assert found.maps["t2"].item() == pytest.approx(70, rel=1e-3)
    assert "first echo" in found.checks[0].finding


def test_what_is_no_measurable_decay_is_blank_for_its_reason(rng):
    fast, slow, gap = np.exp(-ECHOES / 2), np.exp(-ECHOES / 20_000), np.r_[np.nan, ECHOES[1:]]
    others = [np.ones(32), 0 * fast, -fast, 1 + np.cos(ECHOES / 20), rng.random(32)]
    found = measured(np.transpose([fast, slow, gap, *others]), "echo_time", ECHOES, "t2")
    assert np.isnan(found.maps["t2"]).all()
    assert "No voxel has a number" in found.checks[0].finding
    assert (found.blanks["t2"][Blank.ON_BOUND], found.blanks["t2"][Blank.MISSING]) == (1, 1)


@pytest.mark.parametrize("signed", [False, True])
def test_inversion_recovery_finds_the_change_of_sign(signed, rng):
    times, t1 = np.array([50, 150, 400, 900, 2000, 4000.0]), rng.uniform(100, 3000, 200)
    curves = 1 - 1.85 * np.exp(-times[:, None] / t1)
    found = maps(curves if signed else abs(curves), "inversion_time", times, "t1")["t1"]
    np.testing.assert_allclose(found, t1, rtol=0.01)


def test_look_locker_and_saturation_recovery():
    times = np.array([100, 180, 1100, 1200, 2100, 2200, 3100, 4100.0])
    apparent = abs(0.8 - 1.8 * np.exp(-times / 800))
    assert maps(apparent, "inversion_time", times, "t1", look_locker=True)["t1"] == pytest.approx(
        1000, rel=1e-3
    )
    recovered = 1 - np.exp(-times / 900)
    assert maps(recovered, "repetition_time", times, "t1")["t1"] == pytest.approx(900, rel=1e-3)


def test_flip_angles_follow_a_b1_map_and_say_when_there_is_none():
    angles, b1 = np.array([2, 5, 10, 20.0]), np.array([0.8, 1, 1.25, 1])
    curves = cases.gradient_echo(1, angles[:, None] * b1)
    nominal = measured(curves, "flip_angle", angles, "t1", repetition_time=cases.TR)
    assert nominal.maps["t1"][0, 0] == pytest.approx(640, rel=0.01)
    assert "no B1 map" in nominal.checks[0].finding
    b1[3] = 0
    found = measured(curves, "flip_angle", angles, "t1", repetition_time=cases.TR, b1=100 * b1)
    np.testing.assert_allclose(found.maps["t1"][0], [1000, 1000, 1000, np.nan], rtol=0.006)
    assert not found.checks


def test_adc_is_the_trace_whatever_the_fibres_direction():
    b, diffusivity = np.array([0, 995, 1000, 1005.0]), np.array([0, 1.7e-3, 0.2e-3, 0.2e-3])
    found = maps(np.exp(-b * diffusivity), "b_value", b, "adc")
    assert found["adc"] == pytest.approx(0.7e-3, rel=0.01)


def test_ivim_tells_flow_from_diffusion_and_invents_no_flow(rng):
    d, f, d_star = rng.uniform([7e-4, 0.1, 0.015], [2e-3, 0.35, 0.08], (200, 3)).T
    b = B_VALUES[:, None]
    clean = (1 - f) * np.exp(-b * d) + f * np.exp(-b * d_star)
    found = maps(magnitude(rng, clean, 0.005), "b_value", B_VALUES, "ivim")
    errors = [percent_off(found[k], x) for k, x in (("d", d), ("f", f), ("d_star", d_star))]
    assert (np.array(errors) < [2, 3, 8]).all()
    still = maps(magnitude(rng, np.exp(-b * d), 0.005), "b_value", B_VALUES, "ivim")
    assert percent_off(still["d"], d) < 2
    assert np.nanmedian(still["f"]) < 0.01
    assert np.isfinite(still["d_star"]).mean() < 0.05


def test_a_bolus_gives_its_peak_and_slopes_from_the_first_frame():
    found = maps(BOLUS, "time", SECONDS + 5000, "uptake")
    expected = {"peak": 300, "arrival": 46, "time_to_peak": 100, "upslope": 300, "washout": 30}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["area"] == pytest.approx(150 + 250 * 200 / 60)
    dark = maps(600 - BOLUS, "time", SECONDS, "uptake")
    assert (dark["time_to_peak"], dark["peak"]) == pytest.approx((100, -60))


@pytest.mark.parametrize(("step", "noise"), [(0.3, 0.1), (1, 0.03), (2.25, 0)])
def test_a_first_pass_counts_even_under_a_higher_plateau(step, noise, rng):
    t = np.arange(0, 70, step)[:, None]
    clean = 1 + 2.5 * np.exp(-(((t - 18) / 3) ** 2)) + 3 / (1 + np.exp((30 - t) / 2))
    found = maps(clean + rng.normal(0, noise, (len(t), 100)), "time", t[:, 0], "uptake")
    assert np.quantile(abs(found["time_to_peak"] - 18), 0.95) <= 1


@pytest.mark.parametrize("frames", [5, 31])
def test_a_curve_that_still_rises_has_no_peak_time_or_wash_out(frames):
    found = measured(100 + SECONDS[:frames], "time", SECONDS[:frames], "uptake")
    assert found.blanks["washout"] == found.blanks["time_to_peak"] == {Blank.STILL_RISING: 1}
    assert found.maps["upslope"].item() == pytest.approx(60, rel=0.1)


@pytest.mark.parametrize(
    ("model", "kind", "axis", "given"),
    [
        ("t2", "echo_time", ECHOES[:12], {}),
        ("t1", "inversion_time", 10 * ECHOES[:12], {}),
        ("ivim", "b_value", B_VALUES, {}),
        ("uptake", "time", SECONDS, {}),
        ("uptake", "time", SECONDS[:6], {}),
        ("tofts", "time", SECONDS, {"artery": BOLUS - 100, "is_concentration": True}),
        ("dsc", "time", SECONDS, {"artery": BOLUS - 100, "echo_time": 30}),
    ],
)
def test_noise_on_a_flat_signal_gets_hardly_any_number(model, kind, axis, given, rng):
    found = maps(magnitude(rng, np.ones((len(axis), 1000)), 0.05), kind, axis, model, **given)
    assert np.isfinite(next(iter(found.values()))).mean() < 0.03


@pytest.mark.parametrize(
    ("model", "truth"),
    [("tofts", (0.3, 1.2, 0)), ("extended-tofts", (0.1, 0.4, 0.08)), ("patlak", (0.02, 0, 0.05))],
)
@pytest.mark.parametrize("fit_delay", [False, True])
def test_kinetics_from_signal_with_a_delay_and_uneven_frames(model, truth, fit_delay):
    frames = np.r_[0:900:10, 900:3000:150]
    late = cases.tissue(np.interp(cases.FINE - 7, cases.FINE, PLASMA), *truth)[frames]
    signal = cases.gradient_echo(1000 / 900 + 3.7 * late, 15)
    constants = {"repetition_time": cases.TR, "flip_angle": 15, "t10": 900, "relaxivity": 3.7}
    given = constants | {"artery": PLASMA[frames], "fit_delay": fit_delay}
    found = measured(signal, "time", cases.FINE[frames], model, **given)
    for name, value in zip(("ktrans", "kep", "vp"), truth, strict=True):
        assert (name in found.maps) == bool(value)
        assert not value or found.maps[name].item() == pytest.approx(value, rel=0.02)
    assert (found.maps["delay"].item() if fit_delay else found.setup.constants.delay) == 7


def test_no_backflux_leaves_ktrans_but_no_ve():
    curve = cases.tissue(PLASMA, 0.05, 0, 0)[::20]
    given = {"artery": PLASMA[::20], "is_concentration": True}
    found = measured(curve, "time", cases.FINE[::20], "tofts", **given)
    assert found.maps["ktrans"].item() == pytest.approx(0.05, rel=0.02)
    assert found.blanks["ve"] == found.blanks["kep"] == {Blank.ON_BOUND: 1}


def test_a_signal_that_no_concentration_gives_is_blank():
    given = {"repetition_time": 4, "flip_angle": 5, "artery": "parker", "baseline_frames": 4}
    found = measured(np.c_[BOLUS, BOLUS - 100], "time", SECONDS, "tofts", **given)
    assert found.blanks["ktrans"] == {Blank.NO_BASELINE: 1, Blank.NO_CONCENTRATION: 1}


def test_dsc_minds_neither_a_delay_nor_unsettled_first_frames():
    t, since = cases.FINE[:900], np.maximum(cases.FINE[:900] - 20, 0)
    artery = since**3 * np.exp(-since / 1.5)
    passing = np.convolve(artery, 20 / 6000 * np.exp(-t / 12))[:900] * cases.STEP
    rates = np.c_[artery, passing, np.roll(passing, 30)][::10] * 10
    signal = np.exp(-0.03 * rates) * np.r_[1.5, 1.1, np.ones(88)][:, None]
    found = measured(signal, "time", t[::10], "dsc", artery=np.array([True, False, False]))
    assert found.setup.channels[0] == 2
    np.testing.assert_allclose(found.maps["cbv"][0, 1:], 4, rtol=0.03)
    np.testing.assert_allclose(found.maps["cbf"][0, 1:], 20, rtol=0.1)
    np.testing.assert_allclose(found.maps["mtt"][0, 1:], 12, rtol=0.1)


def test_only_channels_that_differ_in_nothing_else_are_fitted():
    times = np.array([100, 400, 900, 2000, 4000.0])
    data = scan(abs(1 - 2 * np.exp(-times / 800)) * [1, 1, 1, 1, 0.5], "inversion_time", times)
    data = replace(data, acquisition=data.acquisition.with_values("echo_time", [3, 3, 3, 3, 30]))
    found = bss_gui.quantify(data, "t1", np.ones(data.grid, bool))
    assert found.maps["t1"].item() == pytest.approx(800, rel=1e-3)
    assert "left out: 5" in found.checks[0].finding


def test_the_baseline_averages_the_frames_before_the_bolus(rng):
    errors = np.array([baseline_of(curve) for curve in BOLUS + rng.normal(0, 5, (200, 31))]) - 100
    assert abs(errors.mean()) < 1.5
    assert errors.std() < 3.5
    assert np.isnan(percent_of_baseline(BOLUS - 99.9)).all()


@pytest.mark.real_data
@pytest.mark.parametrize("model", ["tofts", "extended-tofts"])
def test_osipis_kinetic_curves_are_within_its_tolerances(model, real_data):
    with (real_data / "osipi" / f"dce_DRO_data_{model.replace('-', '_')}.csv").open() as file:
        for row in list(csv.DictReader(file))[::3]:
            t, curve, artery = (np.array(row[key].split(), float) for key in ("t", "C", "ca"))
            found = maps(curve, "time", t, model, is_concentration=True, artery=artery)
            assert abs(found["ktrans"] - float(row["Ktrans"])) <= 0.005 + 0.1 * float(row["Ktrans"])
            assert abs(found["ve"] - float(row["ve"])) <= 0.05
