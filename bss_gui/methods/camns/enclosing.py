"""The CAMNS algorithms that fit an enclosing simplex, each with a test of its own assumptions.

The corners of the simplex are the signatures (endmembers), and each face is where one source's
abundance is zero. It is fitted to `scores`, which are the samples' n leading uncentred principal
components. A face's "tail" is the thinning fringe of samples next to it, which is narrow if the
source really reaches zero. "Edges" are always those in the images, which `overlaid.py` uses to
separate superimposed pictures.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.progress import tracked
from bss_gui.methods import exact_simplex
from bss_gui.methods.assessment.purity import (
    MAX_TAIL_WIDTH,
    bright_columns,
    relative_tail_widths,
    spread_without_brightness,
    tail_widths,
)
from bss_gui.methods.assessment.spectrum import (
    FAR_ABOVE_NOISE,
    MIN_RELATIVE_AMPLITUDE,
    SHORT_TAIL,
    SINGLE_CHANNEL_RATIO,
    Components,
    equalised_components,
    has_pure_samples,
    is_identity,
)
from bss_gui.methods.camns import noise, overlaid, paper
from bss_gui.methods.camns.min_volume import noise_tolerant_simplex
from bss_gui.methods.camns.overlaid import EdgeFit
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import is_mostly_positive
from bss_gui.methods.sampling.spikes import spike_heights
from bss_gui.methods.scoring import correlation_score
from bss_gui.methods.selection.problem import SampledProblem
from bss_gui.methods.selection.selector import Proposal

# Two pairs of complementary halves show instability, and this many samples locate a face well.
N_REFITS, REFIT_SAMPLES = 4, 5000
# The most passes over the whole dataset in search of undrawn samples outside the simplex. Each adds
# the farthest ones. Any that remain after the last pass get an abundance of zero in the maps.
MAX_PASSES = 6
# Relative to a signature's peak. Smaller negative values are fitting error, and are clipped.
MIN_SIGNATURE_VALUE = -0.25
# The fit to the image edges replaces a minimum-volume simplex if it lowers the correlation between
# the maps' edges by this much.
MIN_EDGE_IMPROVEMENT = 0.1
MIN_SIGNAL_FRACTION = 0.5  # A component with a lower autocorrelation is mostly noise.
# At a true face the density falls within one or two noise standard deviations, however strong
# the noise is. In real tissue, the tail of at least one face is wider.
MAX_TAIL_IN_DEVIATIONS = 2.0
# Two simplexes have nearly the same faces if their maps have this mean correlation. The tails at
# those faces then differ by less than this factor.
MIN_AGREEMENT, MAX_TAIL_DIFFERENCE = 0.95, 1.25
EXTENSION = "In an extension of the published method, the signatures were found "
RETURNS_CHANNELS = "returns the input channels unchanged"


@dataclass(frozen=True, eq=False)
class SimplexAlgorithms:
    """Each algorithm proposes `n` signatures, or raises `LinAlgError` if no such simplex exists."""

    problem: SampledProblem
    n: int

    def exact(self) -> Proposal:
        """The minimum-volume simplex that contains every sample, for noise-free data."""
        samples, unweighted, scores = self.problem.samples, self._unweighted, self._scores
        is_unique = self._has_pure_samples()
        simplex = self._min_volume_simplex
        is_sharp = (
            is_unique
            or self.problem.analysis.is_noise_free
            or (
                exact_simplex.has_sharp_faces(simplex, scores)
                and not _are_channels(unweighted.channels(simplex))
            )
        )
        # The simplex must also contain the samples that were not drawn.
        for _ in range(MAX_PASSES if is_sharp and not samples.is_whole else 0):
            outside = self._scores_outside(simplex)
            if not outside.size:
                break
            scores = np.hstack([scores, outside])
            simplex = exact_simplex.min_volume_simplex(scores)
        reason, refits = "needs data without noise", []
        if is_sharp:
            reason = self._rejection_reason(unweighted.channels(simplex))
            refits = exact_simplex.refits(simplex, self._scores, self.problem.halves(2))
        return Proposal(
            self._model(unweighted, simplex),
            [self._model(unweighted, refit) for refit in refits],
            "exact",
            "by an exact fit",
            EXTENSION + "exactly, as the minimum-volume simplex that contains the samples.",
            rejection_reason=reason,
            is_unique=is_unique,
        )

    def noise_tolerant_simplex(self) -> Proposal:
        """The noise-tolerant minimum-volume simplex, for linear mixtures with noise."""
        samples, equalised = self.problem.samples, self._equalised
        scores = equalised.scores(samples.values, slice(self.n))
        noise_estimate = noise.estimate_noise(samples, equalised, scores)
        whitener = noise.whitener(
            samples, equalised, scores, float(noise_estimate.deviations.mean())
        )
        white, raw_noise, tiles = whitener @ scores, noise_estimate.deviations, samples.tiles
        known_signatures = whitener @ equalised.scores(self.problem.fixed, slice(self.n))
        if not noise_estimate.is_inlier.all():
            white = white.compress(noise_estimate.is_inlier, axis=1)
            raw_noise = raw_noise[noise_estimate.is_inlier]
            tiles = tiles.keeping(noise_estimate.is_inlier)
        # Smoothing scales white noise by `noise_gain`. Of correlated noise, more persists.
        smooth_noise = (
            np.sqrt(tiles.smoothed(raw_noise[None] ** 2)[0])
            * tiles.noise_gain
            * noise_estimate.persistence
        )
        smooth = tiles.smoothed(white)

        def fit_columns(selection: np.ndarray | slice) -> np.ndarray:
            return noise_tolerant_simplex(
                white[:, selection],
                raw_noise[selection],
                smooth[:, selection],
                smooth_noise[selection],
                known_signatures,
            )

        simplex = fit_columns(slice(None))
        if self._unweighted.rank > self.n:
            widest_tail = relative_tail_widths(
                np.linalg.solve(simplex, white), tiles, white[0]
            ).max()
            is_sharp = bool(widest_tail < self._max_tail_width) or self._has_spectral_gap
        else:
            bright = white.take(bright_columns(white[0]), axis=1)
            is_sharp = self._tail_ratio(simplex, bright, raw_noise.mean()) < 1
        simplex = np.linalg.solve(whitener, simplex)
        rejection_reason = self._rejection_reason(equalised.channels(simplex))
        if not (rejection_reason or is_sharp):
            rejection_reason = "needs an exact linear mixture"
        if not rejection_reason and self._conflicts_with_edges(equalised.channels(simplex)):
            rejection_reason = "needs sources that reach zero"
        refits, inlier_indices = [], np.cumsum(noise_estimate.is_inlier) - 1
        for half in tracked(() if rejection_reason else self.problem.halves(N_REFITS)):
            columns = inlier_indices[half[noise_estimate.is_inlier[half]]][:REFIT_SAMPLES]
            refit = fit_columns(columns)
            refits.append(self._model(equalised, np.linalg.solve(whitener, refit)))
        return Proposal(
            self._model(equalised, simplex),
            refits,
            "min-volume",
            "by a noise-tolerant fit",
            EXTENSION + "from a noise-tolerant minimum-volume simplex.",
            rejection_reason=rejection_reason,
            is_exact_mixture=True,
        )

    def overlaid(self) -> Proposal:
        """The simplex whose maps have independent edges, for sources that never reach zero."""
        fit, rng = self._edge_fit, np.random.default_rng(self.problem.seed)
        simplex = fit.simplex
        rejection_reason = "" if fit.is_valid else "needs sources with independent edges"
        if _are_channels(self._unweighted.channels(simplex)):
            rejection_reason = RETURNS_CHANNELS
        refits = [] if rejection_reason else fit.refits(N_REFITS, rng)
        return Proposal(
            self._model(self._unweighted, simplex),
            [self._model(self._unweighted, refit) for refit in refits],
            "overlaid",
            "as overlaid images",
            EXTENSION + "as the simplex around the samples whose maps have independent edges.",
            checks=self._weak_component_checks(),
            rejection_reason=rejection_reason,
            is_exact_mixture=True,
        )

    def paper(self) -> Proposal:
        """The published search for extreme points, for 2 or 3 sources without noise."""
        values, rng = self.problem.samples.values, self.problem.rng

        def fit_columns(columns: np.ndarray | slice) -> tuple[NonNegativeModel, bool]:
            sources, is_valid = paper.paper_sources(values[:, columns], self.n, rng)
            signatures = values[:, columns] @ np.linalg.pinv(sources)
            return self.problem.model(self.problem.with_known_first(signatures)), is_valid

        model, is_valid = fit_columns(slice(None))
        halves = tracked(self.problem.halves(N_REFITS), "Finding the extreme points")
        return Proposal(
            model,
            [fit_columns(half)[0] for half in halves],
            "paper",
            "by the paper's search",
            "The signatures were found by the published search for extreme points.",
            rejection_reason="" if is_valid else "fails the paper's test of extreme points",
        )

    def _weak_component_checks(self) -> tuple[Check, ...]:
        """Warn if the last component is faint and mostly noise, which then decides the edges."""
        amplitude = self._unweighted.spectrum[self.n - 1]
        autocorrelation = self.problem.samples.tiles.autocorrelation(self._scores[-1])
        if amplitude > MIN_RELATIVE_AMPLITUDE or autocorrelation > MIN_SIGNAL_FRACTION:
            return ()
        finding = (
            f"The mixtures are too alike: their weakest component has {amplitude:.1%} of the "
            "amplitude of the strongest and is largely noise, so the maps may be noisy and mixed."
        )
        advice = "Use mixtures that differ more, or save them without loss and with more bits."
        return (Check("Noise", "warning", finding, advice),)

    @cached_property
    def _min_volume_simplex(self) -> np.ndarray:
        return exact_simplex.min_volume_simplex(self._scores)

    @cached_property
    def _edge_fit(self) -> EdgeFit:
        return overlaid.fit_edges(self._scores, self._unweighted, self.problem.samples.tiles)

    @cached_property
    def _usable_edge_fit(self) -> EdgeFit | None:
        """The edge fit if it can be evidence about the other simplexes, and otherwise None."""
        try:
            fit = None if self.problem.known.size else self._edge_fit
        except np.linalg.LinAlgError:
            return None
        if fit and fit.is_valid and not _are_channels(self._unweighted.channels(fit.simplex)):
            return fit
        return None

    def lacks_sharp_faces(self) -> bool:
        """Whether the noise-tolerant fit, which is the slowest, can be expected to fail.

        Where the exact fit and the edge fit agree, it would find the same faces. Its test of the
        tails can then be made in advance.
        """
        if (fit := self._usable_edge_fit) is None:
            return False
        bright = self._scores.take(bright_columns(self._scores[0]), axis=1)
        try:
            simplexes = self._min_volume_simplex, fit.simplex
            exact_maps, edge_maps = (noise.heights(simplex, bright) for simplex in simplexes)
        except np.linalg.LinAlgError:
            return False
        if correlation_score(exact_maps, edge_maps) < MIN_AGREEMENT:
            return False
        deviation = noise.deviation_of_detail(self.problem.samples, self._scores)
        return self._tail_ratio(simplexes[0], bright, deviation) > MAX_TAIL_DIFFERENCE

    def _tail_ratio(self, simplex: np.ndarray, bright: np.ndarray, deviation: float) -> float:
        """The widest tail of the bright samples at any face, relative to what a true face allows.

        With as many sources as channels, there is no residual to show that the mixture is exact,
        so a ratio below 1 is the only evidence.
        """
        heights = noise.heights(simplex, bright)
        spreads = spread_without_brightness(heights, bright[0])
        limits = np.maximum(MAX_TAIL_IN_DEVIATIONS * deviation, self._max_tail_width * spreads)
        return float((tail_widths(heights) / limits).max())

    @property
    def _max_tail_width(self) -> float:
        """The widest tail that a true face may have, relative to the spread of its abundance.

        The limit is halved if the last component is faint, because a spread of relaxation times
        within one tissue gives such components too.
        """
        is_strong = self._equalised.spectrum[self.n - 1] > MIN_RELATIVE_AMPLITUDE
        return MAX_TAIL_WIDTH if is_strong else MAX_TAIL_WIDTH / 2

    def _conflicts_with_edges(self, signatures: np.ndarray) -> bool:
        """Whether another simplex contains the unsmoothed samples and has more independent edges.

        A source that never reaches zero lets the minimum-volume simplex shrink past the true one.
        """
        if (fit := self._usable_edge_fit) is None:
            return False
        scores = self._unweighted.scores(self.problem.samples.subsample, slice(self.n))
        given_correlation, edge_fit_correlation = (
            overlaid.edge_correlation(simplex, fit.edges)
            for simplex in (self._unweighted.scores(signatures, slice(self.n)), fit.simplex)
        )
        is_enclosing = all(map(is_mostly_positive, np.linalg.solve(fit.simplex, scores)))
        return is_enclosing and edge_fit_correlation < given_correlation - MIN_EDGE_IMPROVEMENT

    def _model(self, components: Components, simplex: np.ndarray) -> NonNegativeModel:
        signatures = self.problem.with_known_first(components.channels(simplex))
        return self.problem.model(signatures, components.weights)

    def _rejection_reason(self, signatures: np.ndarray) -> str:
        """A simplex around real tissue often has negative signatures or equals the channels."""
        scaled = signatures / np.abs(signatures).max(0)
        if not np.isfinite(scaled).all():
            raise np.linalg.LinAlgError("The simplex is flat.")
        is_negative = scaled.min() < MIN_SIGNATURE_VALUE
        if is_negative and is_mostly_positive(self.problem.samples.subsample):
            return "gives negative signatures"
        return RETURNS_CHANNELS if is_identity(scaled) else ""

    def _has_pure_samples(self) -> bool:
        """Whether the pure-pixel assumption (the paper's A2) holds exactly in the foreground."""
        scores, analysis = self._scores, self.problem.analysis
        if self.problem.samples.is_whole and self.n > 2 and not analysis.is_noise_free:
            return False  # The spectrum analysis has already searched every sample.
        if not self.problem.samples.is_whole:
            scores = np.hstack([scores, self._scores_outside(exact_simplex.pure_samples(scores))])
        # Any two-component data lies between its two outermost samples. They only count as pure
        # if they are bright, because noise gives dim samples the most extreme directions.
        is_informative = (
            self.n > 2 or exact_simplex.pure_samples(scores)[0].min() > scores[0].mean() / 2
        )
        return bool(is_informative and has_pure_samples(self._unweighted, scores))

    def _scores_outside(self, simplex: np.ndarray) -> np.ndarray:
        """The scores of the foreground samples farthest outside the simplex, drawn or not."""
        samples, unmixing = self.problem.samples, np.linalg.inv(simplex)
        foreground, outside_positions = samples.screening.foreground.ravel(), [np.zeros(0, int)]

        def scores_of(values: np.ndarray) -> np.ndarray:
            return self._unweighted.scores(
                samples.to_fit_units(values[samples.channels]), slice(self.n)
            )

        for chunk in tracked(list(samples.data.chunks()), "Checking every sample"):
            with np.errstate(invalid="ignore"):  # A negative depth means outside that face.
                depths = exact_simplex.depths(
                    unmixing, scores_of(samples.data.samples(chunk, float))
                )
            depths[:, ~foreground[chunk]] = 0
            outside = np.flatnonzero(depths.min(0) < -10 * exact_simplex.SLACK)
            if len(outside) > (count := exact_simplex.ADDED_PER_FACE):
                outside = outside[np.argpartition(depths[:, outside], count)[:, :count]]
            outside_positions.append(chunk.start + np.unique(outside))
        positions = np.concatenate(outside_positions)
        values = samples.data.samples(positions, float)
        is_hot = np.count_nonzero(spike_heights(samples.data, positions), axis=0) == 1
        scores = scores_of(values[:, ~is_hot & (values != samples.saturation_level).all(0)])
        # Only their directions constrain the simplex. A typical length keeps a very bright sample
        # from distorting the scaling of the components.
        return scores / np.linalg.norm(scores, axis=0) * np.sqrt(self._unweighted.variances[0])

    @property
    def _unweighted(self) -> Components:
        return self.problem.analysis.unweighted

    @property
    def _has_spectral_gap(self) -> bool:
        """Whether the spectrum drops so steeply to a long floor that the mixture must be exact."""
        analysis, variances = self.problem.analysis, self._equalised.variances
        if not (analysis.has_flat_tail and self._unweighted.rank > self.n + SHORT_TAIL):
            return False
        # A spread of relaxation times gives a spectrum that falls to the noise in even steps.
        variance_ratios = variances[1 : self.n] / variances[2 : self.n + 1]
        return bool(variance_ratios[-1] >= max(FAR_ABOVE_NOISE, *variance_ratios))

    @cached_property
    def _scores(self) -> np.ndarray:
        return self._unweighted.scores(self.problem.samples.values, slice(self.n))

    @cached_property
    def _equalised(self) -> Components:
        """The principal components after weighting the channels so that their noise is equal."""
        gram = self.problem.analysis.gram
        if self._unweighted.rank < len(gram):
            return self._unweighted
        return equalised_components(gram, self.n, self.problem.samples)


def _are_channels(signatures: np.ndarray) -> bool:
    """Whether most faces merely mark where one channel is zero, as they do in any clipped image."""
    unmixing_weights = np.abs(np.linalg.pinv(signatures))
    return bool(np.median(unmixing_weights.sum(1) / unmixing_weights.max(1)) < SINGLE_CHANNEL_RATIO)
