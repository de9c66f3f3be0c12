import numpy as np
import pytest

from bss_gui.core.corrections import Corrections
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.scoring import correlation_score
from tests.methods.camns.mixtures import GRID, algorithm, bands, blobs, error, mixed, separated


def error_with_true_signatures(sources, values):
    rows, truth = values.reshape(len(values), -1), sources.reshape(len(sources), -1)
    mixing = np.linalg.lstsq(truth.T, rows.T)[0].T
    weights = 1 / (rows - mixing @ truth).std(1)
    return 1 - correlation_score(truth, NonNegativeModel(mixing, weights).apply(rows))


def rare(rng):
    sources = blobs(rng, 3)
    sources[2] = 8 * np.maximum(sources[2] - np.quantile(sources[2], 0.99), 0)
    return sources


SOURCES = {
    "smooth": lambda rng: blobs(rng, 3),
    "textured": lambda rng: np.array([*blobs(rng, 2), 2 * rng.random(GRID) ** 2]),
    "no pure samples": lambda rng: rng.random((4, *GRID)),
    "rare": rare,
    "dim": lambda rng: blobs(rng, 3) * np.array([1, 1, 0.1])[:, None, None],
    "volume": lambda rng: blobs(rng, 3, (8, 32, 32)),
    "spectra": lambda rng: blobs(rng, 4, (2000,), 8, 0.3),
    "coil": lambda rng: blobs(rng, 3) * np.linspace(0.2, 2, GRID[1]),
    "ten": lambda rng: blobs(rng, 10, (128, 128)),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_noisy_mixtures_come_close_to_knowing_the_signatures(rng, kind):
    sources = SOURCES[kind](rng)
    values = mixed(rng, sources, 4 * len(sources))
    found, maps = separated(values)
    assert (algorithm(found), len(maps)) == ("min-volume", len(sources))
    floor = error_with_true_signatures(sources, values)
    assert 1 - correlation_score(sources, maps) < 1.3 * floor + 5e-4


def unequal(rng, clean):
    return clean + np.geomspace(0.03, 0.5, 12)[:, None, None] * rng.normal(size=clean.shape)


def subtracted(rng, clean):
    frames = np.concatenate([0 * clean[:2], clean]) + rng.normal(0, 0.1, (14, *GRID))
    return frames - frames[:2].mean(0)


NOISES = {
    "photons": lambda rng, clean: rng.poisson(30 * clean).astype("u2"),
    "unequal": unequal,
    "subtracted baseline": subtracted,
}


@pytest.mark.parametrize("kind", NOISES)
def test_other_kinds_of_noise(rng, kind):
    sources = blobs(rng, 3)
    values = NOISES[kind](rng, mixed(rng, sources, 12, 0))
    told = {"corrections": Corrections(baseline_frames=2 * (kind == "subtracted baseline"))}
    assert len(separated(values, **told)[1]) == 3
    assert error(sources, values, **told) < 1.3 * error_with_true_signatures(sources, values)


@pytest.mark.parametrize("n", [2, 3])
def test_noise_with_no_spare_channel(rng, n):
    sources = blobs(rng, n)
    values = mixed(rng, sources, n)
    assert error(sources, values) < 1.3 * error_with_true_signatures(sources, values)


def test_hundreds_of_channels(rng):
    sources = blobs(rng, 3, (24, 24), 2)
    found, maps = separated(mixed(rng, sources, 450, 0.2), 3)
    assert found.model.mixing.shape == (450, 3)
    assert correlation_score(sources, maps) > 0.998


def test_tissue_that_only_roughly_mixes_gets_measured_curves(rng):
    """Three tissues, each with a spread of decay rates, in a magnitude image with air."""
    labels = blobs(rng, 3, width=5).argmax(0)
    times = np.linspace(0, 1, 16)
    rates = np.array([0.3, 3, 12])[labels] * np.exp(0.2 * blobs(rng, 1, level=-3)[0] - 0.6)
    values = np.exp(-times[:, None, None] * rates)
    values[:, :16] = 0
    values = np.hypot(values + rng.normal(0, 0.004, values.shape), 0.004)
    found, _ = separated(values, 3)
    assert algorithm(found) == "clustered"
    assert found.model.mixing.min() >= 0
    assert sorted(np.median(labels.ravel()[where]) for where in found.defining_samples) == [0, 1, 2]


def test_signatures_peak_at_one_and_the_strongest_source_comes_first(rng):
    sources = blobs(rng, 3) * np.array([1, 4, 2])[:, None, None]
    found, _ = separated(mixed(rng, sources, noise=0.01), 3)
    np.testing.assert_allclose(found.model.mixing, bands(10, 3)[:, [1, 2, 0]], atol=0.02)
    np.testing.assert_allclose(found.model.mixing.max(0), 1)
