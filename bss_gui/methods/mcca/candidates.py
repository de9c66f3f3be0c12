"""Fit models of growing freedom to the mixtures, and measure each."""

from dataclasses import dataclass, field, replace

import numpy as np

from bss_gui.core.fit import KernelComponents
from bss_gui.core.progress import Progress, part, silent
from bss_gui.methods.mcca import convention, features
from bss_gui.methods.mcca.choice import FINE, KERNEL, LINEAR, NARROW, SENSOR, unresolved
from bss_gui.methods.mcca.components import pick_sources, slowest_pair
from bss_gui.methods.mcca.dependence import lost_share, make_judge, roughening
from bss_gui.methods.mcca.diagonalise import joint_diagonaliser, lagged_covariances
from bss_gui.methods.mcca.features import FeatureSpace
from bss_gui.methods.mcca.likelihood import kernel_likelihood, linear_likelihood
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.mcca.refinement import FreeForm, SensorForm, refine
from bss_gui.methods.mcca.settings import KernelMccaSettings
from bss_gui.methods.mcca.trial import Trial
from bss_gui.methods.models.affine import AffineModel
from bss_gui.methods.models.kernel import KernelModel

KERNEL_SAMPLES = 24_576
MOST_NONLINEAR_SOURCES = 6
MOST_LOST = 0.05
MOST_ROUGHENED = 0.7


def linear_mcca(mixtures: Mixtures, progress: Progress) -> np.ndarray:
    """The rotation of the whitened mixtures that gives the sources."""
    layout = mixtures.layout
    lagged = lagged_covariances(mixtures.white, layout, layout.offsets(), part(progress, 0, 0.5))
    return joint_diagonaliser(lagged, 30, part(progress, 0.5, 1))


@dataclass
class ModelSearch:
    """Collects the candidates, and the components of each kernel space that was diagonalised."""

    whole: Mixtures
    settings: KernelMccaSettings
    rng: np.random.Generator
    candidates: list[Trial] = field(default_factory=list)
    components: dict[int, KernelComponents] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.mixtures = self.whole.first(KERNEL_SAMPLES)
        self.n = len(self.mixtures.white)
        self.judge = make_judge(self.n, self.mixtures, self.rng)

    def run(self, progress: Progress) -> None:
        if self.settings.variant == "paper":
            self._paper(self._space(KERNEL), progress)
            return
        start = self._linear(part(progress, 0, 0.15))
        if self.n > MOST_NONLINEAR_SOURCES:
            return
        if np.count_nonzero(self.mixtures.deviations) == self.n:
            self._sensor(start, part(progress, 0.15, 0.35))
        space = self._space(KERNEL)
        self._paper(space, part(progress, 0.35, 0.45))
        name = "Kernel MCCA, refined"
        self._refined(name, KERNEL, space, space.rows_for(start), part(progress, 0.45, 0.7))
        if self.n == 2:
            self._twisted(part(progress, 0.7, 1))

    def _linear(self, progress: Progress) -> np.ndarray:
        """Adds both linear candidates, and returns the refined one's sources."""
        rotation = linear_mcca(self.whole, part(progress, 0, 0.3))
        # Each step costs n² a sample, so many sources get fewer samples.
        some = self.whole.first(max(4 * len(self.whole.positions) // self.n, KERNEL_SAMPLES))
        likelihood = linear_likelihood(some.white, some.layout)
        refined = refine(likelihood, FreeForm(rotation), part(progress, 0.3, 1))
        for name, rows in (("Linear MCCA", rotation), ("Linear MCCA, refined", refined)):
            progress(1, "Scoring the models")
            model = convention.linear_model(self.whole, rows)
            sources = rows @ self.mixtures.white
            self._keep(name, LINEAR, model, sources, refined=rows is refined)
        return refined @ self.mixtures.white

    def _sensor(self, start: np.ndarray, progress: Progress) -> None:
        space = features.additive_space(self.mixtures)
        form = SensorForm(features.channel_bases(space), space.rows_for(start))
        rows = refine(kernel_likelihood(space, self.rng), form, progress)
        # Once the channels are straight, the mixing is linear again.
        white = np.linalg.qr(rows.T)[0].T
        rotation = linear_mcca(replace(self.mixtures, white=white @ space.z), silent)
        self._add("Sensor curves", SENSOR, space.model(rotation @ white))
        self._add("Sensor curves, refined", SENSOR, space.model(rows), refined=True)

    def _paper(self, space: FeatureSpace, progress: Progress) -> None:
        rotation, lagged = _diagonalised(space, part(progress, 0, 0.8))
        linearity = (rotation[:, : self.n] ** 2).sum(1)
        picked = pick_sources(rotation, space.z, linearity, self.n, part(progress, 0.8, 1))
        self._add("Kernel MCCA", KERNEL, space.model(rotation[picked]))
        self.components[KERNEL] = _components(space, rotation, lagged, picked)

    def _twisted(self, progress: Progress) -> None:
        """For mixing so twisted that the linear solution is no start at all."""
        space, nearest = self._slowest("Slowest components", NARROW, part(progress, 0, 0.2))
        start = slowest_pair(space.z, nearest)
        self._refined("Slowest, refined", NARROW, space, start, part(progress, 0.2, 0.8))
        if self.settings.kernel == "gaussian" and unresolved(self.candidates):
            self._slowest("Slowest, fine kernel", FINE, part(progress, 0.8, 1))

    def _slowest(
        self, name: str, family: int, progress: Progress
    ) -> tuple[FeatureSpace, np.ndarray]:
        """Adds the candidate. Returns its space, and the covariance of neighbours there."""
        space = self._space(family)
        rotation, lagged = _diagonalised(space, part(progress, 0, 0.8))
        nearest = lagged[: 1 if space.mixtures.layout.block[1] == 1 else 2].mean(0)
        slowness = np.diag(rotation @ nearest @ rotation.T)
        picked = pick_sources(rotation, space.z, slowness, self.n, part(progress, 0.8, 1))
        self._add(name, family, space.model(rotation[picked]))
        self.components[family] = _components(space, rotation, lagged, picked)
        return space, nearest

    def _space(self, family: int) -> FeatureSpace:
        return features.kernel_space(self.mixtures, self.settings, self.rng, family)

    def _refined(
        self, name: str, freedom: int, space: FeatureSpace, start: np.ndarray, progress: Progress
    ) -> None:
        rows = refine(kernel_likelihood(space, self.rng), FreeForm(start), progress)
        model = convention.straightened(space.model(rows), self.mixtures.white)
        self._add(name, freedom, model, refined=True)

    def _add(self, name: str, freedom: int, model: KernelModel, *, refined: bool = False) -> None:
        self._keep(name, freedom, *convention.standard(model, self.mixtures), refined=refined)

    def _keep(
        self,
        name: str,
        freedom: int,
        model: AffineModel | KernelModel,
        sources: np.ndarray,
        *,
        refined: bool,
    ) -> None:
        testable = freedom != LINEAR and self.n <= MOST_NONLINEAR_SOURCES
        folds = testable and (
            lost_share(sources, self.mixtures.white) > MOST_LOST
            or roughening(sources, self.mixtures) > MOST_ROUGHENED
        )
        pairs = self.judge.dependence(sources)
        total, worst = float(pairs.sum()), float(pairs.max())
        self.candidates.append(Trial(name, model, freedom, total, folds, refined, worst))


def _diagonalised(space: FeatureSpace, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    layout = space.mixtures.layout
    lagged = lagged_covariances(space.z, layout, layout.offsets(), part(progress, 0, 0.5))
    return joint_diagonaliser(lagged, 5, part(progress, 0.5, 1)), lagged


def _components(
    space: FeatureSpace, rotation: np.ndarray, lagged: np.ndarray, picked: list[int]
) -> KernelComponents:
    structure = np.sqrt((((rotation @ lagged) * rotation).sum(2) ** 2).mean(0))
    order = np.argsort(-structure)
    model = convention.signed(space, rotation[order])
    places = sorted(int(place) for place in np.argsort(order)[picked])
    return KernelComponents(model, structure[order], tuple(places), space.spectrum)
