"""The ways to find the signatures, and the automatic choice among them."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, part, tracked
from bss_gui.methods.assessment.spectrum import (
    CLEAR_GAP,
    NOISE_FREE,
    PATTERNED,
    Analysis,
    Components,
    evened,
    has_pure_samples,
    is_identity,
    structure,
)
from bss_gui.methods.camns import noise, paper
from bss_gui.methods.camns.pure_regions import EXTRA_COMPONENTS, pure_regions
from bss_gui.methods.camns.soft_faces import soft_faces
from bss_gui.methods.sampling.samples import Samples, binned
from bss_gui.methods.sampling.spikes import spike_heights
from bss_gui.methods.simplex import exact
from bss_gui.methods.simplex.corners import pure_samples

MOST_NEGATIVE = -0.1  # Of a signature's peak.
MOST_NEGATIVE_IF_MIXED = -0.4  # In a true mixture, a negative value is only an error to clip.
MOST_PASSES = 6
FADING = 0.55  # The tails at the faces, over the sources' spread. A normal distribution has 0.93.
DEEPEST_NOISE = 5.0  # Deviations.
CROWDED = 2.5  # The widest tail of samples at a true face, in noise deviations.
ROUGH = "as the data only roughly follows the model, like most tissue"


@dataclass(frozen=True, eq=False)
class Corners:
    way: str
    reason: str  # Completes "The corners were found by soft faces, ...".
    signatures: np.ndarray  # (fitted channels, n), at any scale.
    weights: np.ndarray | None = None
    advice: str = ""  # Only if the signatures are doubtful.


@dataclass(frozen=True, eq=False)
class SignatureSearch:
    """The search for `n` signatures in one set of samples."""

    samples: Samples
    analysis: Analysis
    n: int
    rng: np.random.Generator
    progress: Progress

    def by(self, way: str) -> Corners:
        if self.n == 1:
            return Corners("pure-regions", "as there is one source", self._plain.directions[:, :1])
        if way == "auto":
            return self._automatic()
        ways = {
            "exact": self._exact,
            "soft-faces": self._soft_faces,
            "pure-regions": self._pure_regions,
            "paper": self._paper,
        }
        try:
            return ways[way]("as you chose")
        except np.linalg.LinAlgError:
            raise BssError(
                f"The {way} way finds no simplex with {self.n} corners in this data. Choose the "
                "automatic way, or fewer sources."
            ) from None

    def _automatic(self) -> Corners:
        with suppress(np.linalg.LinAlgError):
            found = (
                self._without_residual() if self._plain.rank == self.n else self._with_residual()
            )
            if found.way == "pure-regions" or self._is_plausible(found.signatures):
                return found
            if not self.samples.has_background:
                return self._enclosing()
        return self._pure_regions("as no simplex around the samples has believable signatures")

    def _with_residual(self) -> Corners:
        variances = self._even.variances
        weakest, strongest_left = variances[self.n - 1 : self.n + 1]
        if weakest < CLEAR_GAP * strongest_left:
            return self._pure_regions("as the spectrum has no clear step at this many sources")
        if self.analysis.has_flat_tail and self.analysis.count > self.n:
            return self._pure_regions("as the data holds more sources than were asked for")
        is_negligible = weakest > NOISE_FREE**2 * strongest_left
        if self.analysis.has_flat_tail or self._noise.misfit < PATTERNED or is_negligible:
            return self._soft_faces("as the data is a true mixture with noise")
        return self._pure_regions(ROUGH)

    def _without_residual(self) -> Corners:
        """With no spare channel to test the model by, the shape of the scatter must decide."""
        if self._is_noise_free():
            return self._exact("as the data has no visible noise")
        found = self._soft_faces("as the data looks like a true mixture with noise")
        simplex = self._even.scores(found.signatures, slice(self.n))
        heights = noise.heights(simplex, self._even_scores)
        if self.samples.has_background:
            is_crowded = noise.tail_widths(heights).max() <= CROWDED * self._noise.deviations[0]
            return found if is_crowded else self._pure_regions(ROUGH)
        # Smoothing can uncover a face that the noise hides.
        views = heights, self.samples.tiles.smoothed(heights)
        fading = min((noise.tail_widths(view) / view.std(1)).mean() for view in views)
        return self._enclosing() if fading > FADING else found

    def _is_noise_free(self) -> bool:
        # However faint the noise, it turns a sample that is as faint, and the faces with it.
        weakest = min(np.sqrt(self._plain.variances[self.n - 1]), self._scores[0].min())
        # A good scan can reach the plain ratio, and tissue still does not fill a simplex.
        ratio = NOISE_FREE * (4 if self.samples.has_background else 1)
        if self.analysis.distinct_channels > self.n or weakest > ratio * self._detail:
            return True
        if self.n > 2 and self._has_pure_samples():
            return True
        try:
            if exact.has_sharp_faces(self._simplex, self._scores):
                return True
        except np.linalg.LinAlgError:
            return False
        # Any two channels have two outermost samples, so noise must show in some other way.
        if self.n > 2 or self.samples.has_background or self.samples.values.min() < 0:
            return False
        heights = noise.heights(self._bright_simplex, self._scores) / self._detail
        if -DEEPEST_NOISE < heights.min() < -exact.SLACK:
            return False  # The outermost are dim, and noise could have put them there.
        widths = noise.tail_widths(heights)
        return not (widths.min() > 1 / 2 and widths.max() < CROWDED)

    def _has_pure_samples(self) -> bool:
        """Whether assumption A2 holds exactly. In a large image the draw may miss them."""
        scores = self._scores
        if not (self.samples.is_whole or self.samples.has_background):
            scores = np.hstack([scores, self._outside(pure_samples(scores))])
        return has_pure_samples(self._plain, scores)

    def _exact(self, reason: str) -> Corners:
        simplex, scores = self._simplex, self._scores
        for _ in range(0 if self.samples.is_whole else MOST_PASSES):
            outside = self._outside(simplex)
            if not outside.size:
                break
            scores = np.hstack([scores, outside])
            simplex = exact.largest_simplex(scores, part(self.progress, 0.9, 1))
        return Corners("exact", reason, self._plain.channels(simplex))

    def _enclosing(self) -> Corners:
        """Where no samples crowd at a face, giving way to noise only cuts into the sources."""
        signatures = self._plain.channels(self._bright_simplex)
        if is_identity(signatures):
            return self._pure_regions(ROUGH)
        reason = (
            "but the samples show no clear faces: the noise is strong, or the sources seldom "
            "come near zero"
        )
        advice = "The maps may still hold some of each other. Add channels, or use fewer sources."
        return Corners("exact", reason, signatures, advice=advice)

    def _soft_faces(self, reason: str) -> Corners:
        level = self._noise
        tiles = self.samples.tiles if level.fits.all() else self.samples.tiles.keeping(level.fits)
        scores = self._even_scores.compress(level.fits, axis=1)
        raw = np.maximum(level.deviations[level.fits], 1e-7)
        smooth = np.sqrt(tiles.smoothed(raw[None] ** 2)[0]) * tiles.noise_gain * level.persistence
        whitener = noise.whitener(self.samples, self._even, self._even_scores, float(raw.mean()))
        scores = whitener @ scores
        simplex = soft_faces(scores, raw, tiles.smoothed(scores), smooth, self.progress)
        simplex = np.linalg.solve(whitener, simplex)
        weights = self._even.weights if np.ptp(self._even.weights) else None
        return Corners("soft-faces", reason, self._even.channels(simplex), weights)

    def _pure_regions(self, reason: str) -> Corners:
        is_mixture = self.analysis.has_flat_tail and self.analysis.count == self.n
        kept = slice(min(self.n + (0 if is_mixture else EXTRA_COMPONENTS), self._plain.rank))
        scores = self._plain.scores(self.samples.values, kept)
        if structure(scores[1], self.samples) > PATTERNED:
            scores = self.samples.tiles.smoothed(scores)
        is_scan = self.samples.has_background and not is_mixture
        regions = pure_regions(scores, self.n, is_scan, self.rng, self.progress)
        means = [self.samples.values[:, region].mean(1) for region in regions]
        return Corners("pure-regions", reason, np.array(means).T)

    def _paper(self, reason: str) -> Corners:
        values = self.samples.values
        sources, is_valid = paper.paper_sources(values, self.n, self.rng)
        found = Corners("paper", reason, values @ np.linalg.pinv(sources))
        if is_valid:
            return found
        reason += ", but they fail the paper's test of extreme points"
        return replace(found, reason=reason, advice="Choose the automatic way.")

    def _is_plausible(self, signatures: np.ndarray) -> bool:
        """An enclosing simplex may give negative curves, or just hand back the channels."""
        scaled = signatures / np.abs(signatures).max(0)
        if not np.isfinite(scaled).all():
            return False
        values = self.samples.few
        if (np.minimum(values, 0) ** 2).sum() > 0.005 * (values**2).sum():
            return True
        if self.analysis.has_flat_tail or not self.samples.has_background:
            return bool(scaled.min() > MOST_NEGATIVE_IF_MIXED)
        return bool(scaled.min() > MOST_NEGATIVE and not is_identity(scaled))

    def _outside(self, simplex: np.ndarray) -> np.ndarray:
        """Scores of the foreground's samples that lie farthest outside, drawn or not."""
        samples, unmixing = self.samples, np.linalg.inv(simplex)
        foreground, found = samples.survey.foreground.ravel(), [np.zeros(0, int)]

        def scores_of(values: np.ndarray) -> np.ndarray:
            return self._plain.scores(binned(values[samples.survey.channels]), slice(self.n))

        chunks = list(samples.data.chunks())
        for chunk in tracked(chunks, part(self.progress, 0.8, 0.9), "Checking every sample"):
            with np.errstate(invalid="ignore"):
                depths = exact.depths(unmixing, scores_of(samples.data.samples(chunk, float)))
            depths[:, ~foreground[chunk]] = 0
            outside = np.flatnonzero(depths.min(0) < -10 * exact.SLACK)
            if len(outside) > (count := exact.ADDED_PER_FACE):
                outside = outside[np.argpartition(depths[:, outside], count)[:, :count]]
            found.append(chunk.start + np.unique(outside))
        positions = np.concatenate(found)
        values = samples.data.samples(positions, float)
        is_hot = np.count_nonzero(spike_heights(samples.data, positions), axis=0) == 1
        scores = scores_of(values[:, ~is_hot & (values != samples.ceiling).all(0)])
        return scores / np.linalg.norm(scores, axis=0) * np.sqrt(self._plain.variances[0])

    @property
    def _plain(self) -> Components:
        return self.analysis.plain

    @cached_property
    def _scores(self) -> np.ndarray:
        return self._plain.scores(self.samples.values, slice(self.n))

    @cached_property
    def _simplex(self) -> np.ndarray:
        return exact.largest_simplex(self._scores, part(self.progress, 0, 0.8))

    @cached_property
    def _bright(self) -> np.ndarray:
        """The scores whose direction noise blurs least."""
        return self._scores[:, self._scores[0] > self._scores[0].mean() / 2]

    @cached_property
    def _bright_simplex(self) -> np.ndarray:
        return exact.largest_simplex(self._bright, part(self.progress, 0, 0.5))

    @cached_property
    def _even(self) -> Components:
        if self._plain.rank < len(self.analysis.gram):
            return self._plain
        return evened(self.analysis.gram, self.n, self.samples, self.progress)

    @cached_property
    def _even_scores(self) -> np.ndarray:
        return self._even.scores(self.samples.values, slice(self.n))

    @cached_property
    def _detail(self) -> float:
        return noise.from_detail(self.samples, self._scores)

    @cached_property
    def _noise(self) -> noise.Noise:
        if self._plain.rank > self.n:
            return noise.from_residual(self.samples, self._even, self._even_scores)
        widths = noise.tail_widths(noise.heights(self._bright_simplex, self._bright))
        deviation = min(self._detail, widths.min())
        count = self.samples.count
        return noise.Noise(np.full(count, deviation), np.ones(count, bool))
