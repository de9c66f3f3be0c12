from dataclasses import replace

import numpy as np
import pytest

from bss_gui.core.dataset import Dataset
from bss_gui.methods.mcca import features, selection
from bss_gui.methods.mcca.dependence import lost_variance, roughness_increase
from bss_gui.methods.mcca.features import KERNEL, LINEAR, POST_NONLINEAR
from bss_gui.methods.mcca.likelihood import cofactors_of, kernel_likelihood
from bss_gui.methods.mcca.picking import pick_greedily
from bss_gui.methods.mcca.selection import Trial
from bss_gui.methods.mcca.training_data import draw_training_data
from bss_gui.methods.method import Problem
from bss_gui.methods.models.affine import AffineMap, AffineModel
from bss_gui.methods.models.kernel import Kernel, gaussian_kernel, polynomial_kernel
from tests.methods.mcca.mixes import resonators, saturated

CENTRES = np.array([[0.5, -1], [2, 0.3], [0, 0]])


def test_the_gaussian_kernel_is_the_textbook_one(rng):
    u = rng.standard_normal((2, 5))
    expected = np.exp(-((u - CENTRES[:, :, None]) ** 2).sum(1) / (2 * 0.7**2))
    assert gaussian_kernel(CENTRES, 0.7).values(u) == pytest.approx(expected)


@pytest.mark.parametrize(
    "kernel",
    [
        gaussian_kernel(CENTRES, 0.7),
        polynomial_kernel(CENTRES, 0.7, 4),
        Kernel("additive", CENTRES, np.arange(3.0)),
    ],
)
def test_slopes_are_the_derivatives_of_the_features(rng, kernel):
    u = rng.standard_normal((2, 5))
    steps = 1e-6 * np.eye(2)[:, :, None]
    expected = [(kernel.values(u + step) - kernel.values(u - step)) / 2e-6 for step in steps]
    assert kernel.derivatives(u) == pytest.approx(np.array(expected), abs=1e-6)


@pytest.mark.parametrize("n", [2, 3, 5])
def test_cofactors_are_the_derivatives_of_the_determinant(rng, n):
    matrices = rng.standard_normal((4, n, n))
    cofactors, determinants = cofactors_of(matrices.transpose(1, 2, 0))
    assert determinants == pytest.approx(np.linalg.det(matrices), abs=1e-5)
    products = matrices @ cofactors.T
    assert products == pytest.approx(determinants[:, None, None] * np.eye(n), abs=1e-5)


@pytest.mark.parametrize("changes", [{}, {"pooling": 0.1, "determinant_sign": -1}])
def test_the_likelihoods_gradient_matches_its_value(rng, changes):
    mixtures = draw_training_data(Problem(Dataset(saturated(resonators(rng)))), None, rng).raw
    space = features.additive_space(mixtures)
    likelihood = replace(kernel_likelihood(space, rng), **changes)
    rows = np.eye(2, len(space.z))
    slope = likelihood(rows)[1]
    step = 1e-4 * slope / np.linalg.norm(slope)
    rise = likelihood(rows + step)[0] - likelihood(rows - step)[0]
    assert rise == pytest.approx(2 * (slope * step).sum(), rel=0.02)


def test_harmonics_and_products_are_passed_over(rng):
    a, b, c = resonators(rng, 3)
    components = np.array([a, a**2 - 1, b, a * b, c], np.float32)
    assert pick_greedily(np.eye(5), components, -np.arange(5), 3) == [0, 2, 4]


def test_a_harmonic_loses_the_mixtures_and_a_rising_curve_does_not(rng):
    a, b = white = rng.standard_normal((2, 4000))
    assert lost_variance(np.array([a, (b**2 - 1) / 2**0.5]), white) > 0.3
    assert lost_variance(np.array([a, np.tanh(b) * 1.6]), white) < 0.01


@pytest.mark.parametrize(
    "scores, folding, expected",
    [
        ((0.30, 0.25, 0.24, 0.20), None, 0),  # Small gains prove nothing.
        ((0.90, 0.30, 0.29, 0.25), None, 1),
        ((0.90, 0.80, 0.20, 0.18), None, 2),
        ((0.90, 0.80, 0.20, 0.10), None, 3),
        ((0.90, 0.80, 0.20, 0.10), 3, 2),
        ((9.00, 5.00, 3.00, 2.00), None, 1),  # No curve gets to independence.
        ((1.50, 1.45, 0.70, 0.60), None, 0),  # Nor near enough to it.
        ((3.00, 2.90, 0.70, 0.60), None, 2),
    ],
)
def test_a_freer_model_must_be_clearly_better(scores, folding, expected):
    model = AffineModel(AffineMap(np.zeros(2), np.eye(2)), np.eye(2))
    families = LINEAR, LINEAR, POST_NONLINEAR, KERNEL
    candidates = [
        Trial(families[i], model, np.array([[0, score], [0, 0]]), i == folding)
        for i, score in enumerate(scores)
    ]
    assert selection.choose(candidates) == expected


def test_trading_a_source_for_noise_is_noticed_and_turning_is_not(rng):
    mixtures = draw_training_data(Problem(Dataset(resonators(rng))), None, rng).raw
    first, second = mixtures.white
    turned = np.array([first + second, first - second]) / 2**0.5
    assert roughness_increase(turned, mixtures) == pytest.approx(0, abs=1e-6)
    assert roughness_increase(np.array([first, rng.standard_normal(len(first))]), mixtures) > 0.9
