from dataclasses import dataclass

import numpy as np
import pytest

from bss_gui.core.dataset import Dataset
from bss_gui.methods import denoise
from bss_gui.methods.maps import solve_maps
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.foreground import automatic_mask
from bss_gui.methods.scoring import correlation_score
from tests.methods.camns.mixtures import GRID, bands, blobs, mixed

MODEL = NonNegativeModel(bands(10, 3))


@dataclass
class Difference:
    n_sources = 1
    n_channels = 2
    mixing = None

    def apply(self, samples):
        return (samples[:1] - samples[1:]).astype("f4")


def errors(sources, model, values):
    maps = (solve_maps(model, Dataset(values), denoise=on) for on in (False, True))
    return [1 - correlation_score(sources, found) for found in maps]


def test_chunked_maps_equal_the_model_applied_whole(rng):
    values = mixed(rng, blobs(rng, 3, (3, 150, 150)))
    mask = rng.random(values.shape[1:]) < 0.7
    mask[1] = False
    expected = MODEL.apply(values.reshape(10, -1)).reshape(3, *mask.shape) * mask
    np.testing.assert_allclose(solve_maps(MODEL, Dataset(values), mask=mask), expected, atol=1e-5)


def test_a_real_feature_of_one_pixel_is_not_taken_for_a_hot_one(rng):
    sources = blobs(rng, 3)
    sources[1, 30, 30] = 100
    maps = solve_maps(MODEL, Dataset(mixed(rng, sources)))
    assert maps[1, 30, 30] == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize("grid", [(3000,), GRID, (3, 40, 40)])
def test_denoising_halves_the_error_of_smooth_sources(rng, grid):
    sources = blobs(rng, 3, grid, 5)
    plain, denoised = errors(sources, MODEL, mixed(rng, sources, noise=0.4))
    assert denoised < plain / 2


@pytest.mark.parametrize("noise", [0, 0.1])
def test_denoising_spares_fine_texture(rng, noise):
    sources = rng.random((3, *GRID))
    plain, denoised = errors(sources, MODEL, mixed(rng, sources, noise=noise))
    assert denoised < 1.2 * plain + 1e-9


def test_denoising_smooths_signed_sources_and_keeps_to_the_mask(rng):
    source = blobs(rng, 1, width=5) - 0.5
    values = np.concatenate([source, 0 * source]) + rng.normal(0, 0.2, (2, *GRID))
    plain, denoised = errors(source, Difference(), values)
    assert denoised < plain / 2
    mask = source[0] < 0
    maps = solve_maps(Difference(), Dataset(values), mask=mask, denoise=True)
    assert maps.min() < 0 and not maps[:, ~mask].any()


def test_denoising_in_blocks_leaves_no_seams(rng, monkeypatch):
    values = Dataset(mixed(rng, blobs(rng, 3), noise=0.3))
    whole = solve_maps(MODEL, values, denoise=True)
    monkeypatch.setattr(denoise, "BLOCK_SAMPLES", 900)
    np.testing.assert_allclose(solve_maps(MODEL, values, denoise=True), whole, atol=0.1)


def test_the_automatic_mask_drops_air_and_keeps_dim_tissue(rng):
    sources = np.zeros((3, *GRID))
    sources[0, 10:60, 10:30], sources[1, 10:60, 30:50], sources[2, 10:60, 50:65] = 1, 1, 0.08
    real, imaginary = rng.normal(0, 0.005, (2, 10, *GRID))
    mask = automatic_mask(Dataset(np.hypot(mixed(rng, sources, noise=0) + real, imaginary)))
    assert (mask != sources.any(0)).sum() <= 4


def test_an_image_without_air_keeps_all_its_pixels(rng):
    assert automatic_mask(Dataset(mixed(rng, blobs(rng, 3) + 0.2))).all()
