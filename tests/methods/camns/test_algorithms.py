"""The automatic choice of algorithm, on data at the edge of what each assumes."""

import numpy as np
import pytest
from skimage import data as pictures

from benchmarks.camns_cases import generated_pictures, overlaid
from bss_gui.methods.exact_simplex import successive_projection
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.scoring import correlation_score
from tests.methods.camns.mixtures import algorithm, blobs, check, error, mixed, separated

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("n", "grid"), [(5, (8, 8)), (10, (120,))])
def test_a_few_samples_without_noise_are_solved_exactly(rng, n, grid):
    sources = blobs(rng, n, grid, width=0.8, level=0.1 * n)
    assert error(sources, mixed(rng, sources, n, noise=0).astype("f4")) < 0.01


def test_pictures_that_stay_bright_are_enclosed_and_the_doubt_is_told(rng):
    names = "brick", "grass", "gravel"
    sources = np.array([getattr(pictures, name)()[::4, ::4] / 255 for name in names])
    values = mixed(rng, sources, 3, noise=0.2)
    found, maps = separated(values, 3)
    rows = values.reshape(3, -1)
    pure = rows[:, successive_projection(rows / rows.sum(0), 3)]
    picked = correlation_score(sources, NonNegativeModel(pure).apply(rows))
    assert correlation_score(sources, maps) > max(picked - 0.01, 0.86)
    assert algorithm(found) == "overlaid"
    by_faces, _ = separated(values, 3, way="soft-faces")
    assert check(by_faces, "Overlap").level == "warning"


@pytest.mark.parametrize("channels", [3, 6])
def test_overlaid_photographs_are_counted_whatever_the_order_and_scale(rng, channels):
    photographs = [getattr(pictures, name)()[:300:2, :300:2] for name in ("coins", "moon", "grass")]
    sources = 0.2 + np.array(photographs) / 255
    values = mixed(rng, sources, channels, noise=0.05)
    for each in (values, 1e4 * values[::-1]):
        found, maps = separated(each)
        assert algorithm(found) == "overlaid" and correlation_score(sources, maps) > 0.95


def test_dim_noisy_pixels_do_not_set_the_corners_of_two_channels():
    for rng in map(np.random.default_rng, range(6)):
        sources = blobs(rng, 2, level=-1)
        values = np.tensordot([[1, 0.6], [0.7, 1]], sources, 1)
        assert error(sources, np.abs(values + 0.01 * rng.standard_normal(values.shape))) < 0.01


def test_specks_in_the_air_of_an_8_bit_image_are_not_pure_pixels(rng):
    values = np.abs(mixed(rng, blobs(rng, 3, level=0.2), 6, noise=0.02))
    found, _ = separated((values / values.max() * 255).astype(np.uint8))
    assert found.model.n_sources == 3


def test_copies_of_noisy_channels_do_not_pass_for_the_absence_of_noise(rng):
    values = mixed(rng, blobs(rng, 3), 8)
    assert separated(np.concatenate([values, values[:3]]))[0].model.n_sources == 3


def test_stains_cut_off_at_white_do_not_give_back_the_channels():
    densities = -np.log((pictures.immunohistochemistry().T + 1.0) / 256)
    assert separated(densities, 3)[0].model.mixing.sum(0).min() > 1.2


def test_the_noise_tolerant_fit_is_skipped_only_if_it_would_be_rejected():
    sources = generated_pictures(3)
    values = overlaid(np.random.default_rng(2), sources, 3, 60)[1]
    found, maps = separated(values, 3)
    assert [candidate.key for candidate in found.candidates] == ["exact/3", "overlaid/3"]
    assert correlation_score(sources, maps) > 0.99
    assert separated(values, 3, way="soft-faces")[0].candidates[0].is_rejected
