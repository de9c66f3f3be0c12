"""Estimating the noise in the leading principal components, for the noise-tolerant simplex."""

from dataclasses import dataclass

import numpy as np

from bss_gui.methods.assessment.purity import bright_columns, tail_widths
from bss_gui.methods.assessment.spectrum import Components
from bss_gui.methods.denoise import MAD_TO_DEVIATION
from bss_gui.methods.exact_simplex import min_volume_simplex
from bss_gui.methods.sampling.samples import Samples

BRIGHTNESS_BINS = 8  # The noise variance is interpolated between this many levels of brightness.


@dataclass(frozen=True, eq=False)
class Noise:
    """The noise at each of k samples."""

    deviations: np.ndarray  # (k,): standard deviations, which grow with brightness in photon noise.
    is_inlier: np.ndarray  # Boolean (k,): false where the residual is far too large to be noise.
    # The amplitude that survives smoothing, relative to that of white noise.
    persistence: float = 1.0


def estimate_noise(samples: Samples, components: Components, scores: np.ndarray) -> Noise:
    """The noise in the leading components `scores` (n, k), from the residual if there is one."""
    if components.rank > len(scores):
        return _from_residual(samples, components, scores)
    bright = scores[:, bright_columns(scores[0])]
    widths = tail_widths(heights(min_volume_simplex(bright), bright))
    deviation = max(min(deviation_of_detail(samples, scores), widths.min()), 1e-7)
    return Noise(np.full(samples.count, deviation), np.ones(samples.count, bool))


def _from_residual(samples: Samples, components: Components, scores: np.ndarray) -> Noise:
    """Estimate the noise from the residual, as a function of brightness."""
    n, degrees_of_freedom = len(scores), components.rank - len(scores)
    energy = np.einsum("c,ck,ck->k", components.weights**2, samples.values, samples.values)
    energy = np.maximum(energy - np.einsum("dk,dk->k", scores, scores), 0) / degrees_of_freedom
    # The residual energy is chi-squared, and this bound lies far out in its upper tail.
    bound = 1 + (8 * np.sqrt(2 * degrees_of_freedom) + 20) / degrees_of_freedom
    levels, variances = [], []
    stride = samples.count // 20_000 + 1
    bins = int(np.clip(samples.count // 200, 1, BRIGHTNESS_BINS))
    for members in np.array_split(np.argsort(scores[0, ::stride]) * stride, bins):
        energies = energy[members]
        levels.append(scores[0, members].mean())
        variances.append(energies[energies <= bound * np.quantile(energies, 0.7)].mean())
    variance = np.maximum(np.interp(scores[0], levels, variances), 1e-14 * components.variances[0])
    is_inlier = energy <= bound * variance
    # A component well after the sources shows how much of the noise survives smoothing.
    index = min(n + 3, components.rank - 1)
    noise_component = components.scores(samples.values, slice(index, index + 1)) * is_inlier
    smooth = samples.tiles.smoothed(noise_component) / samples.tiles.noise_gain
    persistence = np.sqrt(np.mean(smooth**2) / max(np.mean(noise_component**2), 1e-30))
    return Noise(np.maximum(np.sqrt(variance), 1e-7), is_inlier, max(float(persistence), 1))


def deviation_of_detail(samples: Samples, scores: np.ndarray) -> float:
    """An upper bound on the noise, for data with no more channels than sources.

    It is the robust deviation of the wavelet detail in the direction that has the least.
    """
    detail = samples.tiles.detail(scores)
    if detail.shape[1] < 10 * len(scores):
        return np.inf
    deviations, weights = [], np.ones(detail.shape[1])
    for _ in range(8):
        # Iterative reweighting keeps edges from deciding which direction has least detail.
        magnitudes = np.abs(np.linalg.eigh(detail * weights @ detail.T)[1][:, 0] @ detail)
        deviations.append(MAD_TO_DEVIATION * np.median(magnitudes))
        weights = 1 / (magnitudes + deviations[-1] + 1e-30)
    return float(min(deviations))


def heights(simplex: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The signed distance (n, k) of each sample from each face, which is positive inside."""
    normals = np.linalg.inv(simplex)
    return normals @ scores / np.linalg.norm(normals, axis=1, keepdims=True)


def whitener(
    samples: Samples, components: Components, scores: np.ndarray, deviation: float
) -> np.ndarray:
    """A matrix (n, n) that whitens the noise of `scores` after a baseline was subtracted.

    The subtraction adds the baseline's own noise to every channel, which correlates them.
    """
    identity = np.eye(len(scores))
    if not samples.corrections.baseline_frames:
        return identity
    baseline_direction = components.scores(
        samples.to_fit_units(np.ones((len(samples.channels), 1))), slice(len(scores))
    )[:, 0]
    baseline_direction /= np.linalg.norm(baseline_direction) or 1
    if not (detail := samples.tiles.detail(baseline_direction[None] @ scores)).size:
        return identity
    noise_ratio = max(MAD_TO_DEVIATION * float(np.median(np.abs(detail))) / deviation, 1)
    return identity - (1 - 1 / noise_ratio) * np.outer(baseline_direction, baseline_direction)
