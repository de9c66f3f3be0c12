import numpy as np
import pytest
from scipy.optimize import nnls

from bss_gui.methods.models.nnls import solve_each
from bss_gui.methods.models.non_negative import NonNegativeModel


@pytest.mark.parametrize("n", [1, 2, 3, 6, 7, 10, 16])
def test_apply_is_non_negative_least_squares(rng, n):
    mixing = rng.random((20, n))
    samples = mixing @ rng.normal(0.3, 1, (n, 80)) + rng.normal(size=(20, 80))
    expected = np.array([nnls(mixing, sample)[0] for sample in samples.T]).T
    found = NonNegativeModel(mixing).apply(samples)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("n", [3, 8])
def test_many_matrices_are_solved_at_once(rng, n):
    matrices, targets = rng.random((4, 12, n)), rng.random((12, 5))
    expected = [[nnls(matrix, target)[0] for target in targets.T] for matrix in matrices]
    np.testing.assert_allclose(solve_each(matrices, targets).mT, expected, atol=1e-6)


def test_weights_discount_a_noisy_channel(rng):
    mixing, weights, sample = rng.random((6, 2)), np.array([1, 1, 1, 1, 1, 0.1]), rng.random(6)
    expected = nnls(mixing * weights[:, None], sample * weights)[0]
    found = NonNegativeModel(mixing, weights).apply(sample[:, None])
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-6)


def test_missing_and_saturated_values_are_passed_over(rng):
    mixing, sources = rng.random((8, 3)), rng.random((3, 5))
    samples = mixing @ sources
    samples[0, 0], samples[3, 1], samples[2, 2], samples[:, 3] = np.nan, np.inf, -np.inf, np.nan
    ceiling = 0.95 * samples[:, 4].max()
    samples[:, 4] = np.minimum(samples[:, 4], ceiling)
    sources[:, 3] = 0
    found = NonNegativeModel(mixing, saturation_level=ceiling).apply(samples)
    np.testing.assert_allclose(found, sources, atol=1e-3)


@pytest.mark.parametrize("n", [3, 8])
def test_a_corner_dragged_onto_another_gives_finite_maps(rng, n):
    mixing = rng.random((10, n))
    mixing[:, 1] = mixing[:, 0]
    assert np.isfinite(NonNegativeModel(mixing).apply(rng.random((10, 50)).astype("f4"))).all()
