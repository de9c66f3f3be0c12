"""The ways that put a simplex around the samples, and whether the samples bear each out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core.progress import tracked
from bss_gui.methods.assessment.faces import (
    FADING,
    brighter,
    fading,
    spread_at_one_level,
    tail_widths,
)
from bss_gui.methods.assessment.spectrum import (
    FAR_ABOVE,
    SHORT_TAIL,
    STRONG,
    UNMIXED,
    Components,
    evened,
    has_pure_samples,
    is_identity,
)
from bss_gui.methods.camns import noise, overlaid, paper
from bss_gui.methods.camns.soft_faces import soft_faces
from bss_gui.methods.judge import Proposal
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.problem import Problem
from bss_gui.methods.sampling.samples import is_mostly_positive
from bss_gui.methods.sampling.spikes import spike_heights
from bss_gui.methods.simplex import exact
from bss_gui.methods.simplex.corners import pure_samples

REFITS, REFITTED_SAMPLES = 4, 5000
MOST_PASSES = 6
MOST_NEGATIVE = -0.25  # Of a signature's peak. Less is an error of the fit, and is clipped.
# The samples thin out at a true face within one or two deviations of the noise, however strong it
# is. In real tissue some face takes over 3.5.
SHARP_IN_NOISE = 2.5
EXTENSION = "In an extension of the published method, the signatures were found "
NOISY = "needs data without noise"
UNCHANGED = "hands back the channels"


@dataclass(frozen=True, eq=False)
class Enclosing:
    """Each way gives `n` signatures, or raises `LinAlgError` if there is no such simplex."""

    problem: Problem
    n: int

    def exact(self) -> Proposal:
        samples, plain, scores = self.problem.samples, self._plain, self._scores
        is_proved = self._has_pure_samples()
        simplex = exact.largest_simplex(scores)
        is_sharp = is_proved or self.problem.analysis.is_noise_free
        is_sharp = is_sharp or (
            exact.has_sharp_faces(simplex, scores) and not _are_channels(plain.channels(simplex))
        )
        for _ in range(MOST_PASSES if is_sharp and not samples.is_whole else 0):
            outside = self._outside(simplex)
            if not outside.size:
                break
            scores = np.hstack([scores, outside])
            simplex = exact.largest_simplex(scores)
        # Only samples near a face can move it, so a few will do for the rest.
        depths = exact.depths(np.linalg.inv(simplex), self._scores)
        some = np.sort(depths[:, :: samples.count // 5000 | 1])
        near = min(
            REFITTED_SAMPLES * some.shape[1] // (4 * self.n * samples.count), some.shape[1] - 1
        )
        is_near = (depths - some[:, [near]]).min(0) <= 0
        is_near[:: samples.count // 2000 | 1] = True
        halves = self.problem.halves(2 * is_sharp)
        refits = [exact.refitted(simplex, self._scores, half[is_near[half]]) for half in halves]
        return Proposal(
            self._model(plain, simplex),
            [self._model(plain, each) for each in refits],
            "by an exact fit",
            EXTENSION + "exactly, as a simplex among the non-negative images.",
            objection=self._objection(plain.channels(simplex)) if is_sharp else NOISY,
            is_proved=is_proved,
        )

    def soft_faces(self) -> Proposal:
        samples, even = self.problem.samples, self._even
        scores = even.scores(samples.values, slice(self.n))
        level = noise.measured(samples, even, scores)
        whitener = noise.whitener(samples, even, scores, float(level.deviations.mean()))
        white, raw, tiles = whitener @ scores, level.deviations, samples.tiles
        held = whitener @ even.scores(self.problem.held, slice(self.n))
        if not level.fits.all():
            white, raw = white.compress(level.fits, axis=1), raw[level.fits]
            tiles = tiles.keeping(level.fits)
        blurred = np.sqrt(tiles.smoothed(raw[None] ** 2)[0]) * tiles.noise_gain * level.persistence
        smooth = tiles.smoothed(white)

        def fitted(some: np.ndarray | slice) -> np.ndarray:
            return soft_faces(white[:, some], raw[some], smooth[:, some], blurred[some], held)

        simplex = fitted(slice(None))
        if self._plain.rank > self.n:
            # A spread of time constants gives faint components too, so those need more proof.
            allowed = FADING if even.spectrum[self.n - 1] > STRONG else FADING / 2
            widest = fading(np.linalg.solve(simplex, white), tiles, white[0]).max()
            is_sharp = bool(widest < allowed) or self._is_cliff
        else:
            is_sharp = _stops_at_faces(simplex, white, raw.mean())
        simplex = np.linalg.solve(whitener, simplex)
        objection = self._objection(even.channels(simplex))
        objection = objection or ("" if is_sharp else "needs a true mixture")
        refits, places = [], np.cumsum(level.fits) - 1
        for half in tracked(() if objection else self.problem.halves(REFITS)):
            columns = places[half[level.fits[half]]][:REFITTED_SAMPLES]
            refit = fitted(columns)
            refits.append(self._model(even, np.linalg.solve(whitener, refit)))
        return Proposal(
            self._model(even, simplex),
            refits,
            "by a noise-tolerant fit",
            EXTENSION + "from a simplex whose faces give way to noise.",
            objection=objection,
            is_exact_mixture=True,
        )

    def overlaid(self) -> Proposal:
        samples, scores = self.problem.samples, self._scores
        edges, mean = overlaid.edges_of(scores, samples.tiles), scores.mean(1)
        if edges.shape[1] < overlaid.FEWEST_EDGES:
            raise np.linalg.LinAlgError("There are too few edges.")
        simplex = overlaid.independent_simplex(edges, mean)
        # It is tested as it would be used, with negative weights clipped.
        signatures = np.maximum(self._plain.channels(simplex), 0)
        unmixing = np.linalg.inv(self._plain.scores(signatures, slice(self.n)))
        is_inside = all(map(is_mostly_positive, unmixing @ scores))
        objection = UNCHANGED if _are_channels(signatures) else ""
        if not (objection or (is_inside and overlaid.are_unrelated(unmixing @ edges))):
            objection = "needs unrelated sources"
        refits, rng = [], np.random.default_rng(self.problem.seed)
        for _ in range(0 if objection else REFITS):
            half = rng.permutation(edges, axis=1)[:, ::2]
            refits.append(overlaid.independent_simplex(half, mean))
        return Proposal(
            self._model(self._plain, simplex),
            [self._model(self._plain, each) for each in refits],
            "as overlaid images",
            EXTENSION + "as the simplex around the samples whose maps have independent edges.",
            objection=objection,
            is_exact_mixture=True,
        )

    def paper(self) -> Proposal:
        values, rng = self.problem.samples.values, self.problem.rng

        def fitted(columns: np.ndarray | slice) -> tuple[NonNegativeModel, bool]:
            sources, is_valid = paper.paper_sources(values[:, columns], self.n, rng)
            signatures = values[:, columns] @ np.linalg.pinv(sources)
            return self.problem.model(self.problem.with_known_first(signatures)), is_valid

        model, is_valid = fitted(slice(None))
        halves = tracked(self.problem.halves(REFITS), "Finding the extreme points")
        return Proposal(
            model,
            [fitted(half)[0] for half in halves],
            "by the paper's search",
            "The signatures were found by the published search for extreme points.",
            objection="" if is_valid else "fails the paper's test of extreme points",
        )

    def _model(self, components: Components, simplex: np.ndarray) -> NonNegativeModel:
        signatures = self.problem.with_known_first(components.channels(simplex))
        return self.problem.model(signatures, components.weights)

    def _objection(self, signatures: np.ndarray) -> str:
        """A simplex around real tissue has negative curves, or just hands back the channels."""
        scaled = signatures / np.abs(signatures).max(0)
        if not np.isfinite(scaled).all():
            raise np.linalg.LinAlgError("The simplex is flat.")
        if scaled.min() < MOST_NEGATIVE and is_mostly_positive(self.problem.samples.few):
            return "gives negative signatures"
        return UNCHANGED if is_identity(scaled) else ""

    def _has_pure_samples(self) -> bool:
        """Whether assumption A2 holds exactly. In a large image the draw may miss them."""
        scores, analysis = self._scores, self.problem.analysis
        if self.problem.samples.is_whole and self.n > 2 and not analysis.is_noise_free:
            return False  # The analysis has looked.
        if not self.problem.samples.is_whole:
            scores = np.hstack([scores, self._outside(pure_samples(scores))])
        # Any two channels have two outermost samples. If noise put them there, they are dim.
        is_telling = self.n > 2 or pure_samples(scores)[0].min() > scores[0].mean() / 2
        return bool(is_telling and has_pure_samples(self._plain, scores))

    def _outside(self, simplex: np.ndarray) -> np.ndarray:
        """Scores of the foreground's samples that lie farthest outside, drawn or not."""
        samples, unmixing = self.problem.samples, np.linalg.inv(simplex)
        foreground, found = samples.survey.foreground.ravel(), [np.zeros(0, int)]

        def scores_of(values: np.ndarray) -> np.ndarray:
            return self._plain.scores(samples.fitted(values[samples.live]), slice(self.n))

        for chunk in tracked(list(samples.data.chunks()), "Checking every sample"):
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
        return self.problem.analysis.plain

    @property
    def _is_cliff(self) -> bool:
        """Whether the spectrum drops so far to a long flat tail that only a mixture explains it."""
        analysis, variances = self.problem.analysis, self._even.variances
        is_long = analysis.has_flat_tail and self._plain.rank > self.n + SHORT_TAIL
        # A spread of time constants gives a spectrum that falls in even steps to the noise.
        steps = variances[1 : self.n] / variances[2 : self.n + 1] if is_long else [0]
        return bool(steps[-1] >= max(FAR_ABOVE, *steps))

    @cached_property
    def _scores(self) -> np.ndarray:
        return self._plain.scores(self.problem.samples.values, slice(self.n))

    @cached_property
    def _even(self) -> Components:
        gram = self.problem.analysis.gram
        if self._plain.rank < len(gram):
            return self._plain
        return evened(gram, self.n, self.problem.samples)


def _are_channels(signatures: np.ndarray) -> bool:
    """Whether most faces are only where one channel is zero, as they are in any clipped image."""
    sizes = np.abs(np.linalg.pinv(signatures))
    return bool(np.median(sizes.sum(1) / sizes.max(1)) < UNMIXED)


def _stops_at_faces(simplex: np.ndarray, scores: np.ndarray, deviation: float) -> bool:
    """With no channel to spare, only the faces can show that the samples are a true mixture."""
    bright = scores[:, brighter(scores[0])]
    heights = noise.heights(simplex, bright)
    spreads = spread_at_one_level(heights, bright[0])
    allowed = np.maximum(SHARP_IN_NOISE * deviation, FADING * spreads)
    return bool((tail_widths(heights) < allowed).all())
