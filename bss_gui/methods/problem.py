"""What a method is asked: the samples, what is known about them, and the halves to refit on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.methods.assessment.spectrum import (
    MOST_TRIED,
    Analysis,
    Smoothed,
    channel_weights,
    smoothed,
)
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples
from bss_gui.methods.scoring import best_pairs

OFF_SPAN = 0.15  # The sine of the angle at which a known signature is none of those in the data.


@dataclass(frozen=True, eq=False)
class Problem:
    samples: Samples
    analysis: Analysis
    n_sources: int | None  # None leaves the count to the judge.
    known: np.ndarray  # (channels, k): signatures to hold fixed. There may be none.
    seed: int

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def halves(self, count: int) -> list[np.ndarray]:
        """Shuffled columns of the samples. Halves 0 and 1 make up the whole, as do 2 and 3."""
        order, blocks = self._shuffled
        while len(found := self._halves) < count:
            rng = np.random.default_rng([self.seed, 1, len(found)])
            is_first = (rng.permutation(blocks.max() + 1) % 2 == 0).take(blocks)
            for half in (order.compress(is_first), order.compress(~is_first)):
                # Those who take only its start get other samples from each split.
                found.append(np.roll(half, rng.integers(len(half))))
        return found[:count]

    @cached_property
    def _halves(self) -> list[np.ndarray]:
        return []

    @cached_property
    def _shuffled(self) -> tuple[np.ndarray, np.ndarray]:
        """The samples' columns in a random order, and the block of each."""
        order = np.random.default_rng([self.seed, 0]).permutation(self.samples.count)
        return order, self.samples.tiles.blocks[order]

    @cached_property
    def smoothed(self) -> Smoothed:
        return smoothed(self.samples, self.analysis)

    @cached_property
    def weights(self) -> np.ndarray:
        """For each live channel, its weight in the judge's score."""
        own = self.samples.weights
        fitted = channel_weights(self.samples, self.analysis)
        return own * fitted if len(fitted) == len(own) else own

    @cached_property
    def noise_share(self) -> float:
        """The share of the weighted energy that lies beyond any count that is tried."""
        analysis, weights = self.analysis, channel_weights(self.samples, self.analysis)
        variances = np.linalg.eigvalsh(analysis.gram * np.outer(weights, weights))[::-1]
        most = analysis.count if analysis.is_clear else MOST_TRIED
        return float(variances[most:].sum() / variances.sum())

    @cached_property
    def held(self) -> np.ndarray:
        """The known signatures, in the units of `samples.values`."""
        return self.samples.fitted(self.known[self.samples.live])

    @property
    def counts(self) -> range:
        """The numbers of sources that are worth trying."""
        if self.n_sources:
            return range(self.n_sources, self.n_sources + 1)
        if self.analysis.is_clear:
            most = fewest = self.with_known(self.analysis.count)
        else:
            fewest, most = 0, self.with_known(self.smoothed.strong)
        return range(max(fewest, self.held.shape[1], 2), most + 1)

    def with_known(self, count: int) -> int:
        """A count from the spectrum, raised by the known signatures that the data lacks."""
        plain, unit = self.analysis.plain, self.held / np.linalg.norm(self.held, axis=0)
        lacking = np.linalg.svd(plain.scores(unit, slice(count, None)), compute_uv=False) > OFF_SPAN
        return max(min(count + int(lacking.sum()), plain.rank), self.held.shape[1], 2)

    def with_known_first(self, signatures: np.ndarray) -> np.ndarray:
        """The known signatures, in place of those that are most like them."""
        if not self.held.size:
            return signatures
        unit = signatures / np.maximum(np.linalg.norm(signatures, axis=0), 1e-300)
        replaced = [j for _, j, _ in best_pairs(self.held.T @ unit)]
        return np.hstack([self.held, np.delete(signatures, replaced, axis=1)])

    def model(self, signatures: np.ndarray, weights: np.ndarray | None = None) -> NonNegativeModel:
        """From signatures in the units of `samples.values`, the known ones first.

        Each peaks at 1, and the rest are ordered by their share of the signal, the largest first.
        `weights` are those of the fitted channels, beyond the samples' own.
        """
        samples, k = self.samples, self.known.shape[1]
        unmixing = np.linalg.pinv(signatures)
        shares = unmixing @ samples.few.sum(1) * np.linalg.norm(signatures, axis=0)
        own = samples.weights
        if len(signatures) < len(own):  # Runs of channels were summed.
            signatures = samples.measured @ np.linalg.pinv(unmixing @ samples.values)
        else:
            signatures, own = signatures / own[:, None], own * (1 if weights is None else weights)
        if samples.is_non_negative:
            signatures = np.maximum(signatures, 0)
        signatures = signatures / np.maximum(np.abs(signatures).max(0), 1e-300)
        found = samples.on_all_channels(signatures[:, k:][:, np.argsort(-shares[k:])])
        all_weights = samples.on_all_channels(own / np.median(own) - 1) + 1
        return NonNegativeModel(
            np.hstack([self.known, found]), all_weights if np.ptp(own) else None, samples.ceiling
        )
