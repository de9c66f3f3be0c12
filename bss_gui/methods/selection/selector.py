"""Model selection across algorithms and numbers of sources, by split-half validation.

Each proposed model comes with refits to random halves of the samples. The refits give its
reproducibility, and its score: the residual that they leave on the held-out halves. The selected
model is the one with the most sources that is reproducible and reduces the residual enough.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.fit import Candidate, Repeatability
from bss_gui.core.formatting import counted
from bss_gui.core.model import Model
from bss_gui.methods.assessment import reproducibility
from bss_gui.methods.assessment.purity import oscillating_sources, redundant_sources
from bss_gui.methods.selection.problem import SampledProblem

VALIDATION_SAMPLES = 2000  # For each refit. This many measure its score to about two per cent.
# Even in pure noise, an extra non-negative source removes about half of the residual along one
# dimension, because it can fit the positive half of that noise. A real source must remove more.
MIN_GAIN_PER_DIMENSION = 0.6
SPLITS_A_SOURCE = "has a signature that is nearly a mixture of the others"
TOO_LITTLE_GAIN = "does not reduce the residual enough"
ADDS_OSCILLATION = "only adds a curve that oscillates, as motion does"


@dataclass(frozen=True, eq=False)
class Proposal:
    """A model that one algorithm fitted for one number of sources."""

    model: Model
    refits: Sequence[Model]  # Refit i was fitted to half i of `SampledProblem.halves`.
    algorithm: str  # A stable identifier, from which the candidate's key is made.
    label: str  # For display. It completes the phrase "3 sources ...".
    description: str = ""  # Sentences for a methods paragraph.
    checks: tuple[Check, ...] = ()
    # Set if the data violates the algorithm's assumptions. It completes the phrase "It ...".
    rejection_reason: str = ""
    is_exact_mixture: bool = False  # The algorithm found that the residual is only noise.
    is_unique: bool = False  # Exactly pure samples make the answer unique, whatever refits give.
    # The signatures are mean curves of real samples, and not extrapolated corners of a simplex.
    is_measured: bool = False


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A proposal with the results of validating it."""

    proposal: Proposal
    score: float  # The RMS held-out residual, relative to the RMS signal.
    repeatability: Repeatability | None
    rejection_reason: str  # Empty unless it was rejected. It completes the phrase "It ...".

    @property
    def count(self) -> int:
        return self.proposal.model.n_sources

    @property
    def is_unstable(self) -> bool:
        return self.repeatability is not None and self.repeatability.check.level == "warning"

    @property
    def candidate(self) -> Candidate:
        proposal = self.proposal
        return Candidate(
            name=f"{counted(self.count, 'source')} {proposal.label}",
            key=f"{proposal.algorithm}/{self.count}",
            model=proposal.model,
            score=self.score,
            is_rejected=bool(self.rejection_reason),
            rejection_reason=f"It {self.rejection_reason}." if self.rejection_reason else "",
            repeatability=self.repeatability,
            description=proposal.description,
            is_measured=proposal.is_measured,
        )


class ModelSelector:
    """Evaluates proposals one at a time, and then selects among them."""

    def __init__(self, problem: SampledProblem) -> None:
        self._problem = problem
        self._evaluations: list[Evaluation] = []

    def evaluate(self, proposal: Proposal) -> Evaluation:
        """Validate and record a proposal."""
        reason, agreement = proposal.rejection_reason, None
        is_optional = proposal.model.n_sources > self._problem.min_count
        if is_optional and proposal.is_measured and redundant_sources(proposal.model):
            reason = SPLITS_A_SOURCE
        if proposal.refits:
            held_out = np.hstack([self._held_out(0), self._held_out(1)])
            agreement = reproducibility.compare_refits(proposal.model, proposal.refits, held_out)
            if proposal.is_unique:
                agreement = reproducibility.downgrade_for_unique_solution(agreement)
            if agreement.check.level == "warning":
                reason = reason or "is not reproducible"
        score = self._score(proposal.refits or [proposal.model])
        self._evaluations.append(Evaluation(proposal, score, agreement, reason))
        return self._evaluations[-1]

    def select(self) -> tuple[list[Evaluation], int]:
        """The evaluations sorted by number of sources, and the index of the selected one.

        The smallest accepted model is selected first, and each larger one may then replace it.
        """
        ranked = sorted(self._evaluations, key=lambda evaluation: evaluation.count)
        chosen = None
        for i, challenger in enumerate(ranked):
            if challenger.rejection_reason:
                if chosen is not None and _outweighs_instability(
                    challenger, ranked[chosen], ranked
                ):
                    ranked[i] = replace(challenger, rejection_reason="")
                    chosen = i
            elif chosen is not None and (reason := self._why_no_better(challenger, ranked[chosen])):
                ranked[i] = replace(challenger, rejection_reason=reason)
            else:
                chosen = i
        if chosen is None:
            chosen = max(range(len(ranked)), key=lambda i: _fallback_rank(ranked[i]))
        return ranked, chosen

    def _held_out(self, half: int) -> np.ndarray:
        """Samples (channels, k) in the data's units, from outside the half with this index."""
        complement = half + 1 if half % 2 == 0 else half - 1
        samples, columns = self._problem.samples, self._problem.halves(complement + 1)[complement]
        return samples.on_all_channels(samples.measured.take(columns[:VALIDATION_SAMPLES], axis=1))

    def _score(self, refits: Sequence[Model]) -> float:
        """The refits' weighted RMS residual on their held-out samples, relative to the signal."""
        weights, channels = self._problem.weights[:, None], self._problem.samples.channels
        residual_energy = signal_energy = 0.0
        for half, refit in enumerate(refits):
            samples = self._held_out(half)
            residual = (refit.rebuild(refit.apply(samples)) - samples)[channels]
            residual_energy += ((residual * weights) ** 2).sum()
            signal_energy += ((samples[channels] * weights) ** 2).sum()
        return float(np.sqrt(residual_energy / signal_energy))

    def _why_no_better(self, challenger: Evaluation, incumbent: Evaluation) -> str:
        """The reason to reject the challenger, or "" if it justifies its extra sources."""
        if challenger.count == incumbent.count:
            # The simplex algorithms are proposed first, and they use more samples than clustering.
            return "has as many sources as a result that was fitted to more samples"
        if self._steady_sources(challenger) <= self._steady_sources(incumbent):
            return ADDS_OSCILLATION
        # With r dimensions left in the residual, one more source must remove MIN_GAIN_PER_DIMENSION
        # / r of its energy. Several added sources must each do so in turn.
        counts = np.arange(incumbent.count, challenger.count)
        residual_dimensions = np.maximum(self._problem.analysis.unweighted.rank - counts, 1)
        max_energy_ratio = np.prod(1 - MIN_GAIN_PER_DIMENSION / residual_dimensions)
        # The energy that no model could remove does not count. Like a squared score, it is a
        # fraction of the signal's energy, and sampling error can put it above the score.
        before, after = incumbent.score**2, challenger.score**2
        noise = min(self._problem.noise_fraction, after)
        return "" if after - noise < max_energy_ratio * (before - noise) else TOO_LITTLE_GAIN

    def _steady_sources(self, evaluation: Evaluation) -> int:
        """The number of sources whose curves do not oscillate, as those of residual motion do."""
        model, data = evaluation.proposal.model, self._problem.samples.data
        return evaluation.count - len(oscillating_sources(model, data))


def _outweighs_instability(
    challenger: Evaluation, incumbent: Evaluation, evaluations: Sequence[Evaluation]
) -> bool:
    """Whether to accept an unstable model because it is an exact mixture that halves the residual.

    The model keeps its warning. It is not accepted if a count in between gained too little, since
    the improvement is then probably fitted noise.
    """
    intermediate = (
        evaluation
        for evaluation in evaluations
        if incumbent.count < evaluation.count < challenger.count
    )
    if any(each.rejection_reason in (TOO_LITTLE_GAIN, ADDS_OSCILLATION) for each in intermediate):
        return False
    is_valid = challenger.proposal.is_exact_mixture and not challenger.proposal.rejection_reason
    return is_valid and 2 * challenger.score < incumbent.score


def _fallback_rank(evaluation: Evaluation) -> tuple[bool, float]:
    """Ranks models when all were rejected: valid assumptions first, and then reproducibility."""
    correlations = evaluation.repeatability.correlations if evaluation.repeatability else None
    worst_correlation = 0.0 if correlations is None else float(correlations.min())
    return not evaluation.proposal.rejection_reason, worst_correlation
