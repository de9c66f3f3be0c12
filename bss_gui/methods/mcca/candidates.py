"""The search of kernel MCCA: fit models of increasing flexibility, score each, and select one."""

from dataclasses import dataclass, field, replace

import numpy as np

from bss_gui.core.fit import KernelComponents
from bss_gui.core.model import Model
from bss_gui.core.progress import report_progress
from bss_gui.methods.mcca import convention, features, validation
from bss_gui.methods.mcca.dependence import dependence_test, lost_variance, roughness_increase
from bss_gui.methods.mcca.diagonalise import diagonalise_space, linear_rotation
from bss_gui.methods.mcca.features import (
    FINE,
    KERNEL,
    KERNEL_SAMPLES,
    LINEAR,
    NARROW,
    POST_NONLINEAR,
    FeatureSpace,
)
from bss_gui.methods.mcca.likelihood import kernel_likelihood
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.mcca.picking import (
    MAX_NONLINEAR_SOURCES,
    pick_greedily,
    pick_sources,
    slowest_pair,
)
from bss_gui.methods.mcca.refinement import FreeForm, post_nonlinear_rows, refine, refined_rows
from bss_gui.methods.mcca.selection import Trial, choose, is_near_chance, is_unresolved
from bss_gui.methods.mcca.settings import KernelMccaSettings
from bss_gui.methods.models.kernel import KernelModel

# The limit on `lost_variance`. A good model of a spiral mixture can lose 0.06 of the variance, and
# one that takes a harmonic (such as the square of a source) for a source loses 0.3.
MAX_LOST_VARIANCE = 0.07
MAX_ROUGHNESS_INCREASE = 0.7  # In units of one source's variance. See `roughness_increase`.


@dataclass
class ModelSearch:
    """Collects the candidates, and the components of each kernel space that was diagonalised."""

    cleaned: Mixtures  # For linear models, with drift and bursts removed.
    raw: Mixtures  # For nonlinear models, which detrending would invalidate.
    settings: KernelMccaSettings
    rng: np.random.Generator
    candidates: list[Trial] = field(default_factory=list)
    components: dict[int, KernelComponents] = field(default_factory=dict)  # By model family.

    def __post_init__(self) -> None:
        self.mixtures = self.raw.first(KERNEL_SAMPLES)
        self.n = len(self.mixtures.white)
        self.test = dependence_test(self.n, self.mixtures, self.rng)

    def run(self) -> None:
        """Fit every family of models that suits the data and the settings."""
        if self.settings.variant == "paper":  # The published method has only this one candidate.
            self._add_components(KERNEL, self._space(KERNEL))
            return
        rows = self._add_linear()
        if self.n > MAX_NONLINEAR_SOURCES:
            return
        if self.raw is not self.cleaned:
            # Drift and bursts span the widest range, so they show most of the nonlinearity.
            rows = refined_rows(self.raw, linear_rotation(self.raw))
        linear_sources = rows @ self.mixtures.white
        # The post-nonlinear model needs exactly as many non-constant channels as sources.
        if np.count_nonzero(self.mixtures.deviations) == self.n:
            self._add_post_nonlinear(linear_sources)
        space = self._space(KERNEL)
        self._add_components(KERNEL, space)
        self._add_refined(KERNEL, space, space.rows_for(linear_sources))
        if self.n == 2 and not is_near_chance(self.candidates):
            self._add_slow_features()

    def validated_choice(self) -> tuple[int, list[Model]]:
        """The index of the best candidate that also wins on held-out samples, and its refits."""
        linear = [trial for trial in self.candidates if trial.family == LINEAR]
        while True:
            index = choose(self.candidates)
            trial = self.candidates[index]
            if trial.family == LINEAR:
                return index, validation.linear_refits(self.cleaned, refined=trial.refined)
            assert isinstance(trial.model, KernelModel) and trial.space
            refits = validation.kernel_refits(
                trial.model, trial.space, self.rng, refined=trial.refined
            )
            if not linear or validation.wins_held_out(
                refits, linear[-1].model, self.mixtures, self.rng
            ):
                return index, refits
            self.candidates[index] = replace(trial, overfits=True)

    def _add_linear(self) -> np.ndarray:
        """Add the linear candidates, and return the unmixing rows of the refined one."""
        rotation = linear_rotation(self.cleaned)
        refined = refined_rows(self.cleaned, rotation)
        subset = self.cleaned.first(KERNEL_SAMPLES)
        test = self.test if self.raw is self.cleaned else dependence_test(self.n, subset, self.rng)
        for is_refined, rows in ((False, rotation), (True, refined)):
            report_progress(1, "Scoring the models")
            model = convention.linear_model(self.cleaned, rows)
            trial = Trial(LINEAR, model, test.scores(rows @ subset.white), refined=is_refined)
            if not self.candidates or trial.dependence <= self.candidates[0].dependence:
                self.candidates.append(trial)
        return refined

    def _add_post_nonlinear(self, initial_sources: np.ndarray) -> None:
        """Add the post-nonlinear candidates, in which each channel has its own distortion."""
        space = features.additive_space(self.mixtures)
        rotated, refined = post_nonlinear_rows(space, initial_sources, self.rng)
        self._add(POST_NONLINEAR, space, space.model(rotated))
        self._add(POST_NONLINEAR, space, space.model(refined), initial_sources)

    def _add_slow_features(self) -> None:
        """Add slow-feature candidates, for mixing so nonlinear that a linear start is useless."""
        space = self._space(NARROW)
        lag_one = self._add_components(NARROW, space)
        self._add_refined(NARROW, space, slowest_pair(space.z, lag_one))
        if self.settings.kernel == "gaussian" and is_unresolved(self.candidates):
            self._add_components(FINE, self._space(FINE))

    def _add_components(self, family: int, space: FeatureSpace) -> np.ndarray:
        """Add n of the space's components as a candidate, and return its lag-1 covariance."""
        rotation, lagged = diagonalise_space(space)
        # An image has two lags of one pixel: along the rows and along the columns.
        lag_one = lagged[: 1 if space.mixtures.layout.is_signal else 2].mean(0)
        if self.settings.variant == "paper":
            picked = pick_sources(space, rotation, lag_one, self.rng)
        else:
            # Candidates compete by their dependence. A set that was searched for low dependence
            # would win unfairly, even from a space that is too coarse to represent the sources.
            linearity = (rotation[:, : self.n] ** 2).sum(1)
            priorities = linearity if family == KERNEL else np.diag(rotation @ lag_one @ rotation.T)
            picked = pick_greedily(rotation, space.z, priorities, self.n)
        self._add(family, space, space.model(rotation[picked]))
        self.components[family] = _components(space, rotation, lagged, picked)
        return lag_one

    def _space(self, family: int) -> FeatureSpace:
        return features.kernel_space(self.mixtures, self.settings, self.rng, family)

    def _add_refined(self, family: int, space: FeatureSpace, initial_rows: np.ndarray) -> None:
        rows = refine(kernel_likelihood(space, self.rng), FreeForm(initial_rows))
        model = convention.rescale_by_arc_length(space.model(rows), self.mixtures.white)
        self._add(family, space, model, initial_rows.astype(np.float32) @ space.z)

    def _add(
        self,
        family: int,
        space: FeatureSpace,
        model: KernelModel,
        initial: np.ndarray | None = None,
    ) -> None:
        """Score a model and add it to the candidates.

        For a refined model, `initial` has the sources before refinement. The model is dropped if
        refinement made them more dependent.
        """
        model, sources = convention.standardise(model, self.mixtures)
        pair_scores = self.test.scores(sources)
        max_dependence = np.inf if initial is None else self.test.scores(initial).sum()
        if not pair_scores.sum() <= max_dependence:  # This also drops a model that scores NaN.
            return
        is_non_invertible = self.n <= MAX_NONLINEAR_SOURCES and (
            lost_variance(sources, self.mixtures.white) > MAX_LOST_VARIANCE
            or roughness_increase(sources, self.mixtures) > MAX_ROUGHNESS_INCREASE
        )
        refined = initial is not None
        self.candidates.append(
            Trial(family, model, pair_scores, is_non_invertible, space, refined=refined)
        )


def _components(
    space: FeatureSpace, rotation: np.ndarray, lagged: np.ndarray, picked: list[int]
) -> KernelComponents:
    """All components of a space for display, sorted by their RMS autocorrelation over the lags."""
    autocorrelations = np.sqrt((((rotation @ lagged) * rotation).sum(2) ** 2).mean(0))
    order = np.argsort(-autocorrelations)
    model = convention.with_conventional_signs(space, rotation[order])
    picked_ranks = sorted(int(rank) for rank in np.argsort(order)[picked])
    return KernelComponents(model, autocorrelations[order], tuple(picked_ranks), space.spectrum)
