"""Fit models of growing freedom to the mixtures, measure each, and choose one."""

from dataclasses import dataclass, field, replace

import numpy as np

from bss_gui.core.fit import KernelComponents
from bss_gui.core.model import Model
from bss_gui.core.progress import report_progress
from bss_gui.methods.mcca import convention, features, validation
from bss_gui.methods.mcca.choice import choose, is_settled, is_unresolved
from bss_gui.methods.mcca.components import pick_sources, slowest_pair
from bss_gui.methods.mcca.dependence import dependence_test, lost_share, roughening
from bss_gui.methods.mcca.families import FINE, KERNEL, LINEAR, NARROW, SENSOR
from bss_gui.methods.mcca.features import KERNEL_SAMPLES, FeatureSpace
from bss_gui.methods.mcca.likelihood import kernel_likelihood
from bss_gui.methods.mcca.linear import linear_rotation, refined_rows
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.mcca.nonlinear import diagonalised, sensor_rows
from bss_gui.methods.mcca.refinement import FreeForm, refine
from bss_gui.methods.mcca.settings import KernelMccaSettings
from bss_gui.methods.mcca.trial import REFINED, Trial
from bss_gui.methods.models.kernel import KernelModel

MOST_NONLINEAR_SOURCES = 6
MOST_LOST = 0.07  # A good model of a spiral can lose 0.06, and a harmonic loses 0.3.
MOST_ROUGHENED = 0.7


@dataclass
class ModelSearch:
    """Collects the candidates, and the components of each kernel space that was diagonalised."""

    steady: Mixtures  # For the linear models.
    raw: Mixtures  # For the others.
    settings: KernelMccaSettings
    rng: np.random.Generator
    candidates: list[Trial] = field(default_factory=list)
    components: dict[int, KernelComponents] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.mixtures = self.raw.first(KERNEL_SAMPLES)
        self.n = len(self.mixtures.white)
        self.test = dependence_test(self.n, self.mixtures, self.rng)

    def run(self) -> None:
        if self.settings.variant == "paper":
            self._paper(self._space(KERNEL))
            return
        rows = self._linear()
        if self.n > MOST_NONLINEAR_SOURCES:
            return
        if self.raw is not self.steady:  # What linear models go without shows most of the curve.
            rotation = linear_rotation(self.raw)
            rows = refined_rows(self.raw, rotation)
        start = rows @ self.mixtures.white
        if np.count_nonzero(self.mixtures.deviations) == self.n:
            self._sensor(start)
        space = self._space(KERNEL)
        self._paper(space)
        name = "Kernel MCCA" + REFINED
        self._refined(name, KERNEL, space, space.rows_for(start))
        if self.n == 2 and not is_settled(self.candidates):
            self._twisted()

    def validated_choice(self) -> tuple[int, list[Model]]:
        """The index of the best candidate that holds on unseen samples, and its refits."""
        linear = [trial for trial in self.candidates if trial.freedom == LINEAR]
        done = 0.0
        while True:
            done = (1 + done) / 2
            trial = self.candidates[index := choose(self.candidates)]
            if trial.freedom == LINEAR:
                return index, validation.linear_refits(self.steady, refined=trial.refined)
            refits = validation.kernel_refits(trial, self.rng)
            if not linear:
                return index, refits
            if validation.wins_held_out(refits, linear[-1].model, self.mixtures, self.rng):
                return index, refits
            self.candidates[index] = replace(trial, overfits=True)

    def _linear(self) -> np.ndarray:
        """Adds the linear candidates, and returns the refined rows."""
        rotation = linear_rotation(self.steady)
        refined = refined_rows(self.steady, rotation)
        some = self.steady.first(KERNEL_SAMPLES)
        test = self.test if self.raw is self.steady else dependence_test(self.n, some, self.rng)
        for name, rows in (("Linear MCCA", rotation), ("Linear MCCA" + REFINED, refined)):
            report_progress(1, "Scoring the models")
            model = convention.linear_model(self.steady, rows)
            pairs = test.scores(rows @ some.white)
            trial = Trial(name, model, LINEAR, pairs.sum(), False, pairs.max())
            if not self.candidates or trial.dependence <= self.candidates[0].dependence:
                self.candidates.append(trial)
        return refined

    def _sensor(self, start: np.ndarray) -> None:
        space = features.additive_space(self.mixtures)
        rotated, refined = sensor_rows(space, start, self.rng)
        self._add("Sensor curves", SENSOR, space, space.model(rotated))
        self._add("Sensor curves" + REFINED, SENSOR, space, space.model(refined), start)

    def _paper(self, space: FeatureSpace) -> None:
        rotation, lagged = diagonalised(space)
        linearity = (rotation[:, : self.n] ** 2).sum(1)
        picked = pick_sources(rotation, space.z, linearity, self.n)
        self._add("Kernel MCCA", KERNEL, space, space.model(rotation[picked]))
        self.components[KERNEL] = _components(space, rotation, lagged, picked)

    def _twisted(self) -> None:
        """For mixing so twisted that the linear solution is no start at all."""
        space, nearest = self._slowest("Slowest components", NARROW)
        start = slowest_pair(space.z, nearest)
        self._refined("Slowest" + REFINED, NARROW, space, start)
        if self.settings.kernel == "gaussian" and is_unresolved(self.candidates):
            self._slowest("Slowest, fine kernel", FINE)

    def _slowest(self, name: str, family: int) -> tuple[FeatureSpace, np.ndarray]:
        """Adds the candidate. Returns its space, and the covariance of neighbours there."""
        space = self._space(family)
        rotation, lagged = diagonalised(space)
        nearest = lagged[: 1 if space.mixtures.layout.is_signal else 2].mean(0)
        slowness = np.diag(rotation @ nearest @ rotation.T)
        picked = pick_sources(rotation, space.z, slowness, self.n)
        self._add(name, family, space, space.model(rotation[picked]))
        self.components[family] = _components(space, rotation, lagged, picked)
        return space, nearest

    def _space(self, family: int) -> FeatureSpace:
        return features.kernel_space(self.mixtures, self.settings, self.rng, family)

    def _refined(self, name: str, freedom: int, space: FeatureSpace, start: np.ndarray) -> None:
        rows = refine(kernel_likelihood(space, self.rng), FreeForm(start))
        model = convention.straightened(space.model(rows), self.mixtures.white)
        self._add(name, freedom, space, model, start.astype(np.float32) @ space.z)

    def _add(
        self,
        name: str,
        freedom: int,
        space: FeatureSpace,
        model: KernelModel,
        start: np.ndarray | None = None,
    ) -> None:
        """A model that was refined from the sources `start` is dropped if it made them worse."""
        model, sources = convention.standard(model, self.mixtures)
        pairs = self.test.scores(sources)
        if start is not None and not pairs.sum() <= self.test.scores(start).sum():
            return
        folds = self.n <= MOST_NONLINEAR_SOURCES and (
            lost_share(sources, self.mixtures.white) > MOST_LOST
            or roughening(sources, self.mixtures) > MOST_ROUGHENED
        )
        trial = Trial(name, model, freedom, pairs.sum(), folds, pairs.max(), space)
        self.candidates.append(trial)


def _components(
    space: FeatureSpace, rotation: np.ndarray, lagged: np.ndarray, picked: list[int]
) -> KernelComponents:
    structure = np.sqrt((((rotation @ lagged) * rotation).sum(2) ** 2).mean(0))
    order = np.argsort(-structure)
    model = convention.signed(space, rotation[order])
    places = sorted(int(place) for place in np.argsort(order)[picked])
    return KernelComponents(model, structure[order], tuple(places), space.spectrum)
