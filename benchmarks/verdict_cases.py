"""Small simulated runs with known sources, some of which violate their method's assumptions.

The checks are tuned on `TUNING` only. Keep `HELD_OUT` for reporting.
"""

from collections.abc import Callable
from typing import Any

import imageio.v3 as iio
import numpy as np
from scipy import ndimage, signal

import bss_gui
from benchmarks.camns_cases import Case, Rng, blobs, field, generated_pictures, noisy, overlaid
from benchmarks.mcca_cases import (
    bend,
    bilinear,
    linear,
    mixed,
    resonators,
    saturating,
    spiral,
    tones,
)
from bss_gui.core.result import Result
from bss_gui.workflow.separation import adjust

GRID, LENGTH = (72, 72), 5000
Trial = Callable[[Rng], tuple[np.ndarray, Result]]  # Returns the true sources and the result.


def run(method: str, make: Callable[[Rng], Case], **settings: Any) -> Trial:
    def trial(rng: Rng) -> tuple[np.ndarray, Result]:
        sources, mixtures = make(rng)
        return sources, bss_gui.separate(mixtures, method, **settings)

    return trial


def maps(rng: Rng, n: int = 0) -> np.ndarray:
    """Sparse non-negative maps, two to four of them unless `n` is given."""
    return np.maximum(blobs(rng, n or int(rng.integers(2, 5)), 2.5, GRID) - 0.3, 0)


def observed(rng: Rng, sources: np.ndarray, snr_db: tuple[float, float] = (25, 40)) -> Case:
    return noisy(rng, sources, int(rng.integers(6, 13)), rng.uniform(*snr_db))


def ideal(rng: Rng) -> Case:
    return observed(rng, maps(rng))


def with_noise(rng: Rng, clean: np.ndarray, snr_db: float = 30) -> np.ndarray:
    return rng.normal(clean, np.sqrt((clean**2).mean() / 10 ** (snr_db / 10)))


def photons(rng: Rng) -> Case:
    sources = maps(rng, 3)
    spectra = np.exp(-(((np.arange(10)[:, None] - [2, 4.5, 7]) / 2.5) ** 2))
    clean = np.tensordot(spectra, sources, 1)
    return sources, 1.0 * rng.poisson(10 ** rng.uniform(1, 3) * clean / clean.max())


def pictures(rng: Rng, ending: str) -> Case:
    n = int(rng.integers(2, 4))
    chosen = generated_pictures(5)[rng.permutation(5)[:n], 16:112, 16:112]
    sources, clean = overlaid(rng, chosen, n + int(rng.integers(2)), None)
    options = {"quality": 92} if ending == ".jpg" else {}
    images = np.rint(255 * clean).astype(np.uint8)
    files = (iio.imwrite("<bytes>", image, extension=ending, **options) for image in images)
    return sources, np.array([iio.imread(file) for file in files])


def no_pure_pixels(rng: Rng) -> Case:
    """Each map has a floor, so that no source is ever alone or absent."""
    return observed(rng, np.exp(rng.uniform(0.2, 0.8) * fields(rng, 3)))


def fields(rng: Rng, n: int, width: float = 2.5) -> np.ndarray:
    return np.array([field(rng, width, GRID) for _ in range(n)])


def colocated(rng: Rng) -> Case:
    """One source is found only together with another."""
    sources = maps(rng, 3)
    sources[1] += rng.uniform(0.2, 1.2) * sources[0]
    return observed(rng, sources)


def similar_signatures(rng: Rng) -> Case:
    mixing = rng.random((10, 3))
    mixing[:, 2] = mixing[:, 1] + 10 ** rng.uniform(-1.7, -0.5) * rng.random(10)
    return noisy(rng, maps(rng, 3), mixing, 30)


def bias_fields(rng: Rng) -> Case:
    sources, mixtures = observed(rng, maps(rng, 3))
    slopes = rng.normal(0, rng.uniform(0.03, 0.4), (len(mixtures), 2))
    return sources, mixtures * np.exp(np.tensordot(slopes, np.indices(GRID) / 36 - 1, 1))


def clipped(rng: Rng) -> Case:
    sources, mixtures = ideal(rng)
    return sources, np.minimum(mixtures, np.quantile(mixtures, rng.uniform(0.7, 0.99)))


def compressive_detector(rng: Rng) -> Case:
    sources, mixtures = observed(rng, maps(rng, 3), (60, 60))
    return sources, with_noise(rng, np.tanh(rng.uniform(0.5, 5) * mixtures / mixtures.max()))


def moving(rng: Rng) -> Case:
    sources, mixtures = observed(rng, maps(rng, 3))
    shifts = rng.normal(0, rng.uniform(0.2, 2), (len(mixtures), 2))
    pairs = zip(mixtures, shifts - shifts.mean(0), strict=True)
    return sources, np.array([ndimage.shift(image, by, mode="nearest") for image, by in pairs])


def variable_signatures(rng: Rng) -> Case:
    sources, spread = maps(rng, 3), rng.uniform(0.02, 0.3)
    mixing, changes = rng.random((10, 3)), rng.normal(0, spread, (10, 3))
    local = mixing[..., None, None] * np.exp(changes[..., None, None] * fields(rng, 3, 6))
    return sources, with_noise(rng, (local * sources).sum(1))


def smooth_noise(rng: Rng) -> Case:
    sources, mixtures = observed(rng, maps(rng), (15, 35))
    blur = (0, 0.8, 0.8)
    return ndimage.gaussian_filter(sources, blur), ndimage.gaussian_filter(mixtures, blur)


def miscounted(by: int) -> Trial:
    def trial(rng: Rng) -> tuple[np.ndarray, Result]:
        sources, mixtures = observed(rng, maps(rng, int(rng.integers(3, 5))))
        return sources, bss_gui.separate(mixtures, "camns", n_sources=len(sources) + by)

    return trial


def dragged(rng: Rng, distances: tuple[float, float] = (0.01, 2)) -> tuple[np.ndarray, Result]:
    """One corner is moved in the polytope's plane, by a distance relative to its size."""
    sources, mixtures = observed(rng, maps(rng, 3))
    result = bss_gui.separate(mixtures, "camns", n_sources=3)
    assert result.mixing is not None
    mixing = result.mixing / result.mixing.sum(0)
    step = rng.normal(size=3)
    step -= step.mean()
    mixing[:, rng.integers(3)] += (
        mixing @ step * np.exp(rng.uniform(*np.log(distances))) / np.abs(step).max()
    )
    return sources, adjust(result, result.fit.model.with_mixing(mixing))


def applied(change: float, new_sources: int = 0) -> Trial:
    """A model is applied to another subject, whose signatures differ by up to `change`."""

    def trial(rng: Rng) -> tuple[np.ndarray, Result]:
        mixing = rng.random((10, 3 + new_sources))
        first = noisy(rng, maps(rng, 3), mixing[:, :3], 30)[1]
        model = bss_gui.separate(first, "camns", n_sources=3).fit.model
        mixing *= np.exp(rng.normal(0, change * rng.random(), mixing.shape))
        sources, mixtures = noisy(rng, maps(rng, 3 + new_sources), mixing, 30)
        return sources, bss_gui.separate(mixtures, model=model)

    return trial


def exam(rng: Rng, noise: tuple[float, float], bias: float = 0) -> Case:
    """Three or four tissues in three contrasts, with noise relative to the range of intensities."""
    n = int(rng.integers(3, 5))
    sources = 1.0 * (fields(rng, n, 5).argmax(0) == np.arange(n)[:, None, None])
    clean = np.tensordot(1 + rng.random((3, n)), ndimage.gaussian_filter(sources, (0, 0.4, 0.4)), 1)
    clean *= np.exp(bias * rng.random() * fields(rng, 3, 20))
    return sources, rng.normal(clean, rng.uniform(*noise))


def rhythms(rng: Rng, n: int = 0) -> np.ndarray:
    return resonators(rng, n or int(rng.integers(2, 5)), LENGTH)


def similar_spectra(rng: Rng) -> Case:
    poles = 0.3 * np.array([0.4, 1, 1 + 10 ** rng.uniform(-2.5, -0.5)])
    filters = ([1, -1.8 * np.cos(pole), 0.81] for pole in poles)
    sources = np.array([signal.lfilter([1], a, rng.normal(size=LENGTH)) for a in filters])
    return mixed(rng, sources, linear, 30)


def sensors(rng: Rng, sources: np.ndarray, channels: int, snr_db: float = 30) -> Case:
    scaled = sources / sources.std(1, keepdims=True)
    return sources, with_noise(rng, rng.normal(size=(channels, len(sources))) @ scaled, snr_db)


def correlated(rng: Rng) -> Case:
    sources = rhythms(rng, 3)
    sources /= sources.std(1, keepdims=True)
    sources[1] += rng.uniform(0.1, 1.2) * sources[0]
    return mixed(rng, sources, linear, 30)


def echoes(rng: Rng) -> Case:
    """Each source reaches each sensor with its own delay."""
    sources, mixtures = rhythms(rng, 3), np.zeros((3, LENGTH))
    delays = rng.integers(0, rng.integers(2, 12), (3, 3))
    for (channel, source), delay in np.ndenumerate(delays - delays.min(0)):
        mixtures[channel] += rng.normal() * np.roll(sources[source], delay) / sources[source].std()
    return sources, with_noise(rng, mixtures)


def drifting_mixture(rng: Rng) -> Case:
    sources, before = mixed(rng, rhythms(rng, 3), linear, 30)
    ramp = np.linspace(0, rng.uniform(0.1, 1), LENGTH)
    return sources, (1 - ramp) * before + ramp * linear(rng, sources)


def spikes(rng: Rng) -> np.ndarray:
    return rng.laplace(size=(int(rng.integers(2, 5)), LENGTH))


TUNING: dict[str, Trial] = {
    "CAMNS, ideal": run("camns", ideal),
    "CAMNS, photon noise": run("camns", photons),
    "CAMNS, 8-bit pictures": run("camns", lambda rng: pictures(rng, ".png")),
    "CAMNS, strong noise": run("camns", lambda rng: observed(rng, maps(rng), (3, 20))),
    "CAMNS, no pure pixels": run("camns", no_pure_pixels),
    "CAMNS, similar signatures": run("camns", similar_signatures),
    "CAMNS, bias fields": run("camns", bias_fields),
    "CAMNS, clipping": run("camns", clipped),
    "CAMNS, one source too few": miscounted(-1),
    "CAMNS, one source too many": miscounted(1),
    "CAMNS, a dragged corner": dragged,
    "CAMNS, a corner dragged far": lambda rng: dragged(rng, (0.5, 10)),
    "CAMNS, another subject's model": applied(0.5),
    "NMF, ideal": run("nmf", ideal),
    "NMF, no pure pixels": run("nmf", no_pure_pixels),
    "FastICA, ideal": run("ica", lambda rng: sensors(rng, spikes(rng), 6)),
    "FastICA, Gaussian sources": run("ica", lambda rng: sensors(rng, rhythms(rng), 6)),
    "MCCA, ideal": run("mcca", lambda rng: sensors(rng, rhythms(rng), 6)),
    "MCCA, strong noise": run(
        "mcca", lambda rng: sensors(rng, rhythms(rng), 6, rng.uniform(0, 15))
    ),
    "MCCA, similar spectra": run("mcca", similar_spectra),
    "MCCA, more sources than channels": run("mcca", lambda rng: sensors(rng, rhythms(rng, 4), 3)),
    "MCCA, nonlinear mixing": run("mcca", lambda rng: mixed(rng, rhythms(rng, 2), bend)),
    "Kernel MCCA, saturation": run(
        "kernel-mcca", lambda rng: mixed(rng, rhythms(rng, 2), saturating, 35)
    ),
    "Kernel MCCA, spiral": run("kernel-mcca", lambda rng: mixed(rng, tones(rng), spiral)),
    "Tissues, ideal": run("tissues", lambda rng: exam(rng, (0.02, 0.08))),
    "Tissues, strong noise": run("tissues", lambda rng: exam(rng, (0.1, 0.5))),
}
HELD_OUT: dict[str, Trial] = {
    "CAMNS, JPEG pictures": run("camns", lambda rng: pictures(rng, ".jpg")),
    "CAMNS, smooth noise": run("camns", smooth_noise),
    "CAMNS, motion": run("camns", moving),
    "CAMNS, nonlinear detector": run("camns", compressive_detector),
    "CAMNS, variable signatures": run("camns", variable_signatures),
    "CAMNS, colocated sources": run("camns", colocated),
    "CAMNS, more sources than channels": run("camns", lambda rng: noisy(rng, maps(rng, 4), 3, 35)),
    "CAMNS, a model that lacks a source": applied(0, new_sources=1),
    "NMF, variable signatures": run("nmf", variable_signatures),
    "FastICA, sparse maps": run("ica", ideal),
    "MCCA, correlated sources": run("mcca", correlated),
    "MCCA, delays": run("mcca", echoes),
    "MCCA, drifting mixture": run("mcca", drifting_mixture),
    "Kernel MCCA, bilinear mixing": run(
        "kernel-mcca", lambda rng: mixed(rng, rhythms(rng, 2), bilinear, 35)
    ),
    "Tissues, bias fields": run("tissues", lambda rng: exam(rng, (0.02, 0.08), bias=0.1)),
}
