import numpy as np
import pytest
from scipy.optimize import least_squares

from benchmarks import quantities_cases as cases
from bss_gui.methods.quantities.input_function import InputFunction, parker_blood
from bss_gui.methods.quantities.rate_table import RateTable, log_rates


@pytest.mark.parametrize("channels", [8, 90])
def test_it_finds_the_minimum_that_least_squares_finds(channels, rng):
    x, rates = np.linspace(0, 4, channels), log_rates(0.05, 20)
    table = RateTable(rates, lambda _: (np.exp(-np.outer(rates, x)), np.ones(channels)))
    truth = rng.uniform([0.5, 0.5, -0.1], [2, 3, 0.3], (12, 3))
    curves = np.transpose([a * np.exp(-k * x) + b for a, k, b in truth])
    curves += rng.normal(0, 0.02, curves.shape)
    fit = table.fit(curves)
    for i, curve in enumerate(curves.T):
        best = least_squares(
            lambda p, y=curve: p[0] * np.exp(-p[1] * x) + p[2] - y, [1, 1, 0.1], bounds=(0, 20)
        )
        found = fit.a[i], table.rate(fit)[i], fit.b[i]
        assert found == pytest.approx(best.x, rel=5e-3, abs=1e-3)
        assert fit.rss[i] == pytest.approx(2 * best.cost, rel=0.02)
    assert (fit.b == 0).any()
    np.testing.assert_allclose(((table.curves(fit) - curves) ** 2).sum(0), fit.rss, rtol=1e-3)


def test_its_error_is_the_spread_over_noise(rng):
    x, rates = np.linspace(0, 3, 12), log_rates(0.05, 20)
    table = RateTable(rates, lambda _: (np.exp(-np.outer(rates, x)), None))
    fit = table.fit(np.exp(-x)[:, None] + rng.normal(0, 0.02, (12, 2000)))
    assert np.median(table.rate_error(fit, 0.02)) == pytest.approx(table.rate(fit).std(), rel=0.1)
    assert 0.02 * np.median(fit.a_error) == pytest.approx(fit.a.std(), rel=0.1)


def test_the_convolution_is_exact_between_uneven_knots(rng):
    knots = np.r_[0, np.sort(rng.uniform(0, 300, 30)), 300]
    artery = InputFunction(knots, np.r_[0, rng.random(31)])
    found = artery.convolved(np.array([0, 0.3, 8]))(cases.FINE[::37])
    for kep, curve in zip([0, 0.3, 8], found, strict=True):
        expected = cases.tissue(artery.at(cases.FINE), 1, kep, 0)[::37]
        np.testing.assert_allclose(curve, expected, atol=3e-3 * expected.max())


def test_parkers_curve_has_its_published_first_pass():
    curve = parker_blood(np.arange(0, 60, 0.1))
    assert (curve.argmax() / 10, curve.max()) == pytest.approx((10.3, 6.07), abs=0.1)
