import numpy as np
import pytest

from bss_gui.workflow.measure.curve_numbers import (
    Uptake,
    baseline_of,
    percent_of_baseline,
    relaxation_time,
    uptake,
)

ECHOES = np.arange(1, 33) * 10.0
SECONDS = np.arange(31) * 10.0
BOLUS = np.interp(SECONDS, [0, 40, 100, 300], [100, 100, 400, 300])


@pytest.mark.parametrize("t2", [8, 45, 300, 2000])
@pytest.mark.parametrize("scale", [1e-9, 1e6])
def test_a_clean_decay_gives_its_time_in_any_unit_and_order(t2, scale, rng):
    echoes = rng.permutation(ECHOES)
    assert relaxation_time(echoes, scale * np.exp(-echoes / t2)) == pytest.approx(t2, rel=1e-3)


@pytest.mark.parametrize("t2", [20, 80])
def test_the_noise_floor_does_not_lengthen_the_decay(t2, rng):
    real, imaginary = 0.08 * rng.standard_normal((2, 500, len(ECHOES)))
    curve = np.hypot(np.exp(-ECHOES / t2) + real, imaginary).mean(0)
    assert relaxation_time(ECHOES, curve) == pytest.approx(t2, rel=0.06)


def test_the_plateau_of_fluid_is_not_taken_for_noise():
    curve = 0.55 * np.exp(-ECHOES / 2000) + 0.45 * np.exp(-ECHOES / 80)
    assert 300 < relaxation_time(ECHOES, curve) < 2000


def test_two_echoes_suffice_and_gaps_or_a_weak_first_echo_do_no_harm():
    curve = np.exp(-ECHOES / 70)
    assert relaxation_time(ECHOES[[0, 7]], curve[[0, 7]]) == pytest.approx(70, rel=1e-3)
    curve[[0, 5]] = 0.6, np.nan
    assert relaxation_time(ECHOES, curve) == pytest.approx(70, rel=1e-3)


@pytest.mark.parametrize(
    "curve",
    [
        np.ones(32),
        np.zeros(32),
        np.full(32, np.nan),
        ECHOES,
        -np.exp(-ECHOES / 50),
        np.exp(-ECHOES / 2),
        np.exp(-ECHOES / 20_000),
        1 + np.cos(ECHOES / 20),
        np.random.default_rng(0).random(32),
    ],
)
def test_what_is_no_measurable_decay_gets_no_time(curve):
    assert relaxation_time(ECHOES, curve) is None


def test_a_bolus_gives_its_peak_and_slopes():
    found = uptake(SECONDS + 5000, BOLUS)
    assert found.time_to_peak == 100
    assert found.wash_in == pytest.approx(75)
    assert found.wash_out == pytest.approx(-7.5)
    assert found.enhancement == pytest.approx(300)


def test_a_bolus_that_darkens_has_a_negative_wash_in():
    found = uptake(SECONDS, 600 - BOLUS)
    assert (found.time_to_peak, found.wash_in) == (100, pytest.approx(-60))


def test_a_curve_that_still_rises_has_no_wash_out():
    found = uptake(SECONDS, 100 + SECONDS)
    assert (found.time_to_peak, found.wash_out) == (300, None)
    assert found.wash_in == pytest.approx(15)


def test_static_tissue_and_noise_get_no_numbers(rng):
    for curve in (np.ones(31), np.zeros(31), np.full(31, np.nan), rng.normal(10, 1, 31)):
        assert uptake(SECONDS, curve) == Uptake()


def test_the_baseline_averages_the_frames_before_the_bolus(rng):
    curves = BOLUS + rng.normal(0, 5, (200, 31))
    errors = np.array([baseline_of(curve) for curve in curves]) - 100
    assert abs(errors.mean()) < 1.5
    assert errors.std() < 3.5


def test_no_percentage_is_taken_of_a_baseline_near_zero():
    assert np.isnan(percent_of_baseline(BOLUS - 99.9)).all()
    assert uptake(SECONDS, BOLUS - 100).enhancement is None
