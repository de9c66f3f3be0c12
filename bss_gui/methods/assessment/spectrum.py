"""Principal components of the samples: their noise, and how many stand above it."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.progress import Progress
from bss_gui.methods.sampling.samples import Samples
from bss_gui.methods.simplex.exact import enclosing_pure_samples

VANISHED = 1e-6  # A singular value under this share of the first is only rounding.
FLATNESS = 1.25  # Allowed in the variances of a tail of noise, beyond what chance gives.
CLEAR_GAP = 1.5  # Between the variances of the last source and the first noise.
EVENED_GAP = 2.0  # Fitting each channel's noise flattens any tail, so it needs more proof.
UNEQUAL_NOISE = 1.3
MOST_COUNTED = 24
FEW_CHANNELS = 5
STRONG = 0.025  # Of the first singular value. With no flat tail, weaker ones are not counted.
STEP = "Measuring the noise"
NOISE_FREE = 25.0  # The weakest component's amplitude over that of the noise.
DIM = 0.1  # Of a bright sample.
PATTERNED = 2.5  # A `structure` above this is more than noise.


@dataclass(frozen=True, eq=False)
class Components:
    """Uncentred principal components of the channels, after each is multiplied by its weight."""

    weights: np.ndarray  # (channels,)
    directions: np.ndarray  # (channels, channels), the strongest first.
    variances: np.ndarray

    @property
    def spectrum(self) -> np.ndarray:
        return np.sqrt(self.variances / self.variances[0])

    @property
    def rank(self) -> int:
        return int((self.spectrum > VANISHED).sum())

    def scores(self, values: np.ndarray, which: slice) -> np.ndarray:
        return (self.directions[:, which].T * self.weights) @ values

    def channels(self, scores: np.ndarray) -> np.ndarray:
        """Back from the leading components."""
        return self.directions[:, : len(scores)] @ scores / self.weights[:, None]


@dataclass(frozen=True, eq=False)
class Analysis:
    gram: np.ndarray
    plain: Components
    shown: Components  # With the channels' noise made equal, where that gives a flat tail.
    count: int
    reason: str  # Completes "The data holds 3 sources, ...".
    has_flat_tail: bool

    @property
    def distinct_channels(self) -> int:
        """Copies lower the rank without showing that there is no noise."""
        sizes = np.sqrt(np.diag(self.gram))
        copies = np.triu(self.gram > (1 - 1e-12) * np.outer(sizes, sizes), 1).any(0)
        return int((~copies).sum())


def analyse(samples: Samples, progress: Progress) -> Analysis:
    """Estimate the number of sources."""
    progress(0, STEP)
    gram = samples.values @ samples.values.T / samples.count
    plain = components(gram, np.ones(len(gram)), samples)
    rank = plain.rank
    noise_free = Analysis(gram, plain, plain, rank, "which is its rank", False)
    if rank <= min(noise_free.distinct_channels - 2, samples.count // 4, MOST_COUNTED // 2):
        return noise_free
    noisy = _by_flat_tail(gram, plain, samples, progress) or _by_rule(gram, plain, samples)
    progress(1, STEP)
    is_clean = noisy.count < rank <= MOST_COUNTED // 2 and _is_clean(plain, samples)
    return noise_free if is_clean else noisy


def _by_flat_tail(
    gram: np.ndarray, plain: Components, samples: Samples, progress: Progress
) -> Analysis | None:
    """Count what stands above a tail of equal noise, evening out the channels' noise if need be."""
    shown, count = plain, _above_flat_tail(plain, samples.count, CLEAR_GAP)
    if plain.rank == len(gram):
        fewest = max(_fewest_factors(gram, samples.count), 1)
        for trial in range(fewest, min(count or len(gram), fewest + 4, MOST_COUNTED + 1)):
            if not _is_identified(len(gram), trial):
                break
            even = evened(gram, trial, samples, progress)
            if (found := _above_flat_tail(even, samples.count, EVENED_GAP)) and found <= trial:
                shown, count = even, found
                break
    else:
        while count and _is_shared_noise(plain, count, samples):
            count -= 1
    reason = "as that many stand above the noise"
    return Analysis(gram, plain, shown, count, reason, True) if count else None


def _by_rule(gram: np.ndarray, plain: Components, samples: Samples) -> Analysis:
    values = plain.spectrum[: plain.rank]
    if len(values) > FEW_CHANNELS:
        count = min(int((values > max(STRONG, 2 * np.median(values))).sum()), MOST_COUNTED)
        reason = "roughly: its spectrum fades with no clear step"
    elif len(values) > 2 and _last_is_noise(plain, samples):
        count, reason = len(values) - 1, "as the last component is noise"
    else:
        count, reason = len(values), "taking its rank, as so few channels leave no tail to judge by"
    return Analysis(gram, plain, plain, count, reason, False)


def components(gram: np.ndarray, weights: np.ndarray, samples: Samples) -> Components:
    variances, directions = np.linalg.eigh(gram * np.outer(weights, weights))
    directions = directions[:, ::-1].copy()
    if directions[:, 0] * weights @ samples.few.sum(1) < 0:
        directions[:, 0] *= -1
    return Components(weights, directions, np.maximum(variances[::-1], 0))


def evened(gram: np.ndarray, n: int, samples: Samples, progress: Progress) -> Components:
    """Components with each channel weighted by its noise, which factor analysis finds."""
    weights = np.ones(len(gram))
    if _is_identified(len(gram), n):
        # Regressing a channel on the others leaves its noise, and a little of theirs.
        ceiling = noise = 1 / np.diag(np.linalg.inv(gram))
        for _ in range(6):
            progress(0, STEP)
            variances, directions = np.linalg.eigh(gram / np.sqrt(np.outer(noise, noise)))
            tail = directions[:, :-n] ** 2
            noise = np.clip(noise * (tail @ variances[:-n]) / tail.sum(1), ceiling / 20, ceiling)
        low, high = np.sqrt([noise.min(), noise.max()])
        if high / low > UNEQUAL_NOISE * (1 + 5 / np.sqrt(samples.count)):
            weights = np.sqrt(np.median(noise) / noise)
    return components(gram, weights, samples)


def structure(row: np.ndarray, samples: Samples) -> float:
    """The amplitude of a row after smoothing, over what its finest detail predicts for noise."""
    detail = samples.tiles.detail(row[None])
    if detail.size < 8:
        return 1.0
    smooth = samples.tiles.smoothed(row[None] - row.mean()) / samples.tiles.noise_gain
    return float(np.sqrt(np.mean(smooth**2) / max(np.mean(detail**2), 1e-30)))


def chance_spread(n_channels: int, n_samples: float) -> float:
    """The largest variance among the components of white noise (Marchenko and Pastur)."""
    return float((1 + np.sqrt(n_channels / n_samples)) ** 2)


def has_pure_samples(plain: Components, scores: np.ndarray) -> bool:
    """Whether assumption A2 holds exactly, and not just for specks of noise.

    Dark samples that are zero in all channels but one enclose any data that is never negative.
    """
    corners = enclosing_pure_samples(scores)
    if corners is None:
        return False
    return not (
        np.linalg.norm(corners, axis=0).min() < DIM and is_identity(plain.channels(corners))
    )


def is_identity(signatures: np.ndarray) -> bool:
    """Whether the sources would just be the channels."""
    sizes = np.abs(signatures)
    return len(sizes) == sizes.shape[1] and bool((sizes.sum(0) < 1.05 * sizes.max(0)).all())


def _is_identified(n_channels: int, n: int) -> bool:
    """Whether there are more than enough covariances to find each channel's noise (Ledermann)."""
    return n < n_channels and (n_channels - n) ** 2 > n_channels + n


def _fewest_factors(gram: np.ndarray, n_samples: int) -> int:
    """Guttman's lower bound, which holds whatever the noise of each channel."""
    weights = np.sqrt(np.diag(np.linalg.inv(gram)))
    variances = np.linalg.eigvalsh(gram * np.outer(weights, weights))
    return int((variances > CLEAR_GAP * chance_spread(len(gram), n_samples)).sum())


def _above_flat_tail(found: Components, n_samples: int, gap: float) -> int | None:
    variances = found.variances[: found.rank]
    for count in range(1, min(len(variances) - 1, MOST_COUNTED + 1)):
        tail = variances[count:]
        allowed = FLATNESS if len(tail) > 3 else np.sqrt(FLATNESS)
        if tail[0] < allowed * chance_spread(len(tail), n_samples) * np.median(tail):
            return count if variances[count - 1] > gap * tail[0] else None
    return None


def _is_clean(plain: Components, samples: Samples) -> bool:
    """Whether even the weakest component is signal: very smooth, or with pure samples around it."""
    scores = plain.scores(samples.values, slice(plain.rank))
    return structure(scores[-1], samples) > NOISE_FREE or has_pure_samples(plain, scores)


def _is_shared_noise(plain: Components, count: int, samples: Samples) -> bool:
    """Channels that depend on each other share noise, which stands a little above the rest."""
    last, first_left = plain.variances[count - 1 : count + 1]
    (scores,) = plain.scores(samples.values, slice(count - 1, count))
    return bool(count > 2 and last < 10 * first_left and structure(scores, samples) < 1.15)


def _last_is_noise(plain: Components, samples: Samples) -> bool:
    before, last = plain.scores(samples.values, slice(plain.rank - 2, plain.rank))
    detail = samples.tiles.detail(last[None])
    if not detail.size or last.var() > 2 * np.mean(detail**2):
        return False
    return structure(last, samples) < 1.15 and structure(before, samples) > 2
