"""A separation problem after sampling: the samples, their spectrum, and the halves to refit on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.methods.assessment.spectrum import (
    MAX_COUNT_IN_TISSUE,
    SpectrumAnalysis,
    channel_weights,
)
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples
from bss_gui.methods.scoring import best_pairs
from bss_gui.methods.selection.subspace import SignalSubspace, signal_subspace

# A known signature adds to the source count if the sine of its angle to the data's signal subspace
# is larger than this.
MAX_SUBSPACE_SINE = 0.15


@dataclass(frozen=True, eq=False)
class SampledProblem:
    """What the CAMNS, NMF and ICA algorithms work on."""

    samples: Samples
    analysis: SpectrumAnalysis
    n_sources: int | None  # None leaves the number to model selection.
    known: np.ndarray  # (channels, k): the signatures to hold fixed. k may be 0.
    seed: int

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def halves(self, count: int) -> list[np.ndarray]:
        """The column indices of `count` random halves of the samples, each in shuffled order.

        Halves 0 and 1 are complementary, as are 2 and 3, and so on. Neighbouring samples stay in
        the same half, because smoothing correlates their noise.
        """
        order, blocks = self._shuffled
        while len(halves := self._halves) < count:
            rng = np.random.default_rng([self.seed, 1, len(halves)])
            is_first = (rng.permutation(blocks.max() + 1) % 2 == 0).take(blocks)
            for half in (order.compress(is_first), order.compress(~is_first)):
                # The rotation gives different samples to callers that use only a half's start.
                halves.append(np.roll(half, rng.integers(len(half))))
        return halves[:count]

    @cached_property
    def _halves(self) -> list[np.ndarray]:
        return []

    @cached_property
    def _shuffled(self) -> tuple[np.ndarray, np.ndarray]:
        """The samples' column indices in random order, and the spatial block of each."""
        order = np.random.default_rng([self.seed, 0]).permutation(self.samples.count)
        return order, self.samples.tiles.blocks[order]

    @cached_property
    def subspace(self) -> SignalSubspace:
        return signal_subspace(self.samples, self.analysis, self.min_count)

    @cached_property
    def weights(self) -> np.ndarray:
        """The weight of each active channel in the residual that model selection compares."""
        sample_weights = self.samples.weights
        fitted = channel_weights(self.samples, self.analysis)
        return sample_weights * fitted if len(fitted) == len(sample_weights) else sample_weights

    @cached_property
    def noise_fraction(self) -> float:
        """The fraction of the weighted energy in components beyond the largest count tried."""
        analysis, weights = self.analysis, channel_weights(self.samples, self.analysis)
        variances = np.linalg.eigvalsh(analysis.gram * np.outer(weights, weights))[::-1]
        largest = analysis.count if analysis.count_is_known else MAX_COUNT_IN_TISSUE
        return float(variances[largest:].sum() / variances.sum())

    @cached_property
    def fixed(self) -> np.ndarray:
        """`known` converted from the data's units to those of `samples.values`, for the fits."""
        return self.samples.to_fit_units(self.known[self.samples.channels])

    @property
    def min_count(self) -> int:
        """The smallest number of sources that model selection may choose."""
        return self.n_sources or max(self.fixed.shape[1], 2)

    @property
    def counts(self) -> range:
        """The numbers of sources to try."""
        if self.n_sources:
            return range(self.n_sources, self.n_sources + 1)
        if self.analysis.count_is_known:
            largest = smallest = self.count_with_known(self.analysis.count)
        else:
            smallest, largest = 0, self.count_with_known(self.subspace.max_sources)
        return range(max(smallest, self.min_count), largest + 1)

    def count_with_known(self, count: int) -> int:
        """A count from the spectrum, plus the known signatures that lie outside its subspace."""
        unweighted, unit = self.analysis.unweighted, self.fixed / np.linalg.norm(self.fixed, axis=0)
        is_outside_subspace = (
            np.linalg.svd(unweighted.scores(unit, slice(count, None)), compute_uv=False)
            > MAX_SUBSPACE_SINE
        )
        return max(
            min(count + int(is_outside_subspace.sum()), unweighted.rank), self.fixed.shape[1], 2
        )

    def with_known_first(self, signatures: np.ndarray) -> np.ndarray:
        """The known signatures followed by `signatures`, less the best match for each known one."""
        if not self.fixed.size:
            return signatures
        unit = signatures / np.maximum(np.linalg.norm(signatures, axis=0), 1e-300)
        replaced = [j for _, j, _ in best_pairs(self.fixed.T @ unit)]
        return np.hstack([self.fixed, np.delete(signatures, replaced, axis=1)])

    def model(self, signatures: np.ndarray, weights: np.ndarray | None = None) -> NonNegativeModel:
        """Build a model from signatures in the units of `samples.values`, the known ones first.

        Each signature is scaled to a peak of 1, and the estimated ones are sorted by decreasing
        fraction of the signal. `weights` are channel weights to apply on top of `samples.weights`.
        """
        samples, n_known = self.samples, self.known.shape[1]
        unmixing = np.linalg.pinv(signatures)
        fractions = unmixing @ samples.subsample.sum(1) * np.linalg.norm(signatures, axis=0)
        sample_weights = samples.weights
        if len(signatures) < len(sample_weights):
            # Adjacent channels were binned, so a regression recovers the individual ones.
            signatures = samples.measured @ np.linalg.pinv(unmixing @ samples.values)
        else:
            signatures = signatures / sample_weights[:, None]
            sample_weights = sample_weights * (1 if weights is None else weights)
        if samples.is_non_negative:
            signatures = np.maximum(signatures, 0)
        signatures = signatures / np.maximum(np.abs(signatures).max(0), 1e-300)
        estimated = samples.on_all_channels(
            signatures[:, n_known:][:, np.argsort(-fractions[n_known:])]
        )
        all_weights = samples.on_all_channels(sample_weights / np.median(sample_weights) - 1) + 1
        return NonNegativeModel(
            np.hstack([self.known, estimated]),
            all_weights if np.ptp(sample_weights) else None,
            samples.saturation_level,
        )
