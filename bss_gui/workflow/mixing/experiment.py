"""Mix known sources with noise and an optional nonlinearity, and score a separation of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.result import Result
from bss_gui.core.settings import build, setting
from bss_gui.io.masks import load_maps
from bss_gui.io.nibabel_images import image_file, is_image
from bss_gui.methods.default import default_method
from bss_gui.methods.scoring import correlation_score
from bss_gui.workflow.mixing.sources import (
    DEFAULT_PICTURES,
    Source,
    TrueSources,
    on_common_grid,
    read_source,
)
from bss_gui.workflow.workspace import Workspace

if TYPE_CHECKING:
    from nibabel.spatialimages import SpatialImage

NONLINEARITIES = {
    "none": "None (linear)",
    "saturation": "Saturating sensors",
    "product": "Products of sources",
    "spiral": "Spiral (two sources)",
}
MAX_MIXTURES = 64
SATURATION_GAIN = 2.0  # The loudest sample of each mixture is driven to tanh(2) = 0.96.
PRODUCT_WEIGHT = 0.5  # Each mixture gains this multiple of the product of two sources.
# The best conditioned of this many random matrices is used. A single draw is often so close to
# singular that noise hides a source, and the score then says more about the draw than the method.
MATRIX_DRAWS = 20
MIN_WEIGHT = 0.25  # Without a minimum, the best conditioned matrix would hardly mix the sources.


@dataclass(frozen=True)
class MixingSettings:
    n_mixtures: int | None = setting(
        None,
        "Mixtures",
        "How many mixtures to make. With fewer mixtures than sources, some cannot be recovered.",
        low=2,
        high=MAX_MIXTURES,
        unset="One per source",
    )
    snr_db: float | None = setting(
        None,
        "Signal to noise (dB)",
        "The power of each mixture over that of the Gaussian noise added to it. "
        "40 is faint noise, and 10 is heavy noise.",
        low=-20,
        high=200,
        unset="No noise",
    )
    nonlinearity: str = setting(
        "none",
        "Nonlinearity",
        "A distortion of the mixing, which only kernel MCCA is designed to undo.",
        choices=NONLINEARITIES,
    )
    seed: int = setting(0, "Random seed", "Each value gives other weights and noise.", low=0)


def mix(
    sources: Sequence[Source] | np.ndarray = DEFAULT_PICTURES,
    *,
    n_mixtures: int | None = None,
    snr_db: float | None = None,
    nonlinearity: str = "none",
    seed: int = 0,
) -> Dataset:
    """Mix pictures or sounds. The `truth` of the result is the sources, for `score`.

    Args:
        sources: Two or more files, arrays or built-in names. The pictures are "astronaut",
            "camera", "cat", "coffee", "coins" and "rocket". The sounds are "melody", "siren",
            "bass", "bell" and "wind".
        n_mixtures: The number of channels to make. By default there is one for each source.
        snr_db: The signal-to-noise ratio of each mixture in decibels, or None for no noise.
        nonlinearity: "none", "saturation", "product", or "spiral" for two sources.
        seed: The random seed of the mixing matrix and the noise.

    Example:
        >>> mix(["cat", "coins"], n_mixtures=5, snr_db=30).values.shape
        (5, 256, 256)
    """
    given = {"n_mixtures": n_mixtures, "snr_db": snr_db, "nonlinearity": nonlinearity, "seed": seed}
    settings = build(MixingSettings, given)
    source_list = [sources] if isinstance(sources, str | PathLike) else sources
    return mix_sources(on_common_grid([read_source(source) for source in source_list]), settings)


def score(result: Result, truth: "ArrayLike | SpatialImage | None" = None) -> float:
    """The mean absolute correlation of the true sources with their matches, from 0 to 1.

    A true source that has no match counts as 0. This is the score that the window shows.

    Args:
        result: A result of `separate`.
        truth: The true sources (n, *grid), or a nibabel image of them. By default, those of data
            from `mix` or `example`.

    Example:
        >>> score(separate(example("pictures"))) > 0.99
        True
    """
    if is_image(truth):
        with image_file(truth, "truth") as path:
            truth = load_maps(path, result.data)
    known = result.data.truth if truth is None else np.asarray(truth)
    if known is None:
        raise BssError("The true sources of this data are not known. Pass them as `truth`.")
    if known.shape[1:] != result.data.grid:
        raise BssError(
            f"The true sources must each be shaped {result.data.grid}, not {known.shape[1:]}."
        )
    return correlation_score(known, result.sources, result.mask)


def mix_sources(sources: TrueSources, settings: MixingSettings) -> Dataset:
    """The mixtures, with the sources as their `truth`."""
    rng = np.random.default_rng(settings.seed)
    rows = sources.values.reshape(len(sources.values), -1)
    count = settings.n_mixtures or len(rows)
    mixtures = _noise_free_mixtures(rows, count, settings.nonlinearity, rng)
    if settings.snr_db is not None:
        is_non_negative = mixtures.min() >= 0
        for mixture in mixtures:
            deviation = np.sqrt(np.mean(mixture**2) / 10 ** (settings.snr_db / 10))
            mixture += rng.normal(0, deviation, len(mixture))
        if is_non_negative:  # The CAMNS paper also sets negative intensities to zero.
            np.maximum(mixtures, 0, out=mixtures)
    return Dataset(
        mixtures.reshape(count, *sources.values.shape[1:]).astype(np.float32),
        sample_rate=sources.sample_rate,
        channel_names=tuple(f"Mixture {i + 1}" for i in range(count)),
        name="Mixed sounds" if sources.is_signal else "Mixed pictures",
        origin=Origin(notes=(_description(sources, settings),)),
        truth=sources.values.astype(np.float32),
    )


def experiment_workspace(data: Dataset, settings: MixingSettings) -> Workspace:
    """A workspace that scores its runs against the truth, with a method that suits the mixing."""
    method = default_method(data) if settings.nonlinearity == "none" else "kernel-mcca"
    return Workspace(data, method, reference=data.truth)


def _noise_free_mixtures(
    rows: np.ndarray, count: int, nonlinearity: str, rng: np.random.Generator
) -> np.ndarray:
    """Mixtures (count, samples) of sources (n, samples) that lie within ±1."""
    if nonlinearity == "spiral":
        return _spiral(rows, count, rng)
    draws = rng.uniform(MIN_WEIGHT, 1, (MATRIX_DRAWS, count, len(rows)))
    # The CAMNS paper assumes that the weights of each mixture sum to 1.
    draws /= draws.sum(2, keepdims=True)
    linear = min(draws, key=np.linalg.cond) @ rows
    if nonlinearity == "saturation":
        return np.tanh(SATURATION_GAIN * linear / np.abs(linear).max(1, keepdims=True))
    if nonlinearity == "product":
        first = np.arange(count) % len(rows)
        return linear + PRODUCT_WEIGHT * rows[first] * rows[(first + 1) % len(rows)]
    return linear


def _spiral(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Views from `count` directions of a spiral, in which the first source sets the angle."""
    if len(rows) != 2:
        raise BssError(
            f"A spiral mixes exactly two sources, and {len(rows)} are chosen. "
            "Choose two, or another nonlinearity."
        )
    angle, offset = 2 * (rows - rows.min(1, keepdims=True)) / np.ptp(rows, 1, keepdims=True) - 1
    directions = np.pi * (np.arange(count)[:, None] / count + 2 * rng.random())
    # The angle covers one and a half turns, and the radius grows with it from 0.2 to 1.
    return (offset + 3 * angle + 6) / 10 * np.cos(1.5 * np.pi * angle - directions)


def _description(sources: TrueSources, settings: MixingSettings) -> str:
    noise = "none" if settings.snr_db is None else f"{settings.snr_db:g} dB SNR"
    return (
        f"Mixed from {', '.join(sources.names)}. Nonlinearity: {settings.nonlinearity}. "
        f"Noise: {noise}. Random seed: {settings.seed}."
    )
