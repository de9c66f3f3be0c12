"""One judge for every way and every number of sources.

Each proposal comes with refits to halves of the samples. Its score is what the refits leave
unexplained of the other halves. The winner is the one with the most sources that repeats and
earns its place.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.fit import Candidate, Repeatability
from bss_gui.core.model import Model
from bss_gui.core.words import counted
from bss_gui.methods import repeatability
from bss_gui.methods.assessment.artefacts import zigzagging
from bss_gui.methods.assessment.purity import redundant
from bss_gui.methods.problem import Problem

JUDGED_SAMPLES = 2000  # For each refit. They measure its score to about two per cent.
# One more source takes about half of one direction's share of the residual even if that is noise,
# as it can fit the half of the noise that is positive.
BY_CHANCE = 0.6
# With more sources there are more ways to split a tissue in two. So one more must also remove this
# share of what is unexplained beyond the noise, for each source there is already.
PER_SOURCE = 0.05
ADDS_LITTLE = "adds little"


@dataclass(frozen=True, eq=False)
class Proposal:
    model: Model
    refits: Sequence[Model]  # One for each of the first of the problem's halves.
    manner: str  # Completes "3 sources ...".
    account: str = ""  # As in `Fit`.
    checks: tuple[Check, ...] = ()
    objection: str = ""  # Why the data does not bear out what this way assumes, if it does not.
    is_exact_mixture: bool = False  # The way found that its sources leave only noise.
    is_proved: bool = False  # The samples allow no other answer, whatever half of them would give.
    is_measured: bool = False  # The signatures are curves of samples, which are pure by definition.


@dataclass(frozen=True, eq=False)
class Entry:
    proposal: Proposal
    score: float  # The residual's amplitude over the signal's.
    repeatability: Repeatability | None
    fault: str  # Why it cannot win, if it cannot.

    @property
    def count(self) -> int:
        return self.proposal.model.n_sources

    @property
    def wavers(self) -> bool:
        return self.repeatability is not None and self.repeatability.check.level == "warning"

    @property
    def candidate(self) -> Candidate:
        proposal = self.proposal
        name = f"{counted(self.count, 'source')} {proposal.manner}"
        details = bool(self.fault), self.fault, self.repeatability, proposal.account
        return Candidate(name, proposal.model, self.score, *details, proposal.is_measured)


class CandidateJudge:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._entries: list[Entry] = []

    def hear(self, proposal: Proposal) -> bool:
        """Score a proposal, and say whether it is believable and repeats."""
        fault, repeats = proposal.objection, None
        if proposal.refits:
            compared = np.hstack([self._held_out(0), self._held_out(1)])
            repeats = repeatability.measured(proposal.model, proposal.refits, compared)
            if proposal.is_proved:
                repeats = repeatability.proved(repeats)
            if repeats.check.level == "warning":
                fault = fault or "does not repeat"
        score = self._score(proposal.refits or [proposal.model])
        self._entries.append(Entry(proposal, score, repeats, fault))
        return not fault

    def verdict(self) -> tuple[list[Entry], int]:
        """The entries by their number of sources, and which is chosen."""
        entries, chosen = sorted(self._entries, key=lambda entry: entry.count), None
        for i, entry in enumerate(entries):
            if entry.fault:
                if chosen is not None and _is_needed(entry, entries[chosen], entries):
                    entries[chosen := i] = replace(entry, fault="")
                continue
            if chosen is None or self._earns_its_place(entry, entries[chosen]):
                chosen = i
            else:
                entries[i] = replace(entry, fault=ADDS_LITTLE)
        if chosen is None:
            chosen = max(range(len(entries)), key=lambda i: _merit(entries[i]))
        return entries, chosen

    def _held_out(self, half: int) -> np.ndarray:
        """Samples on all the channels that are not in this half."""
        samples, other = self._problem.samples, self._problem.halves((half | 1) + 1)[half ^ 1]
        return samples.on_all_channels(samples.measured.take(other[:JUDGED_SAMPLES], axis=1))

    def _score(self, refits: Sequence[Model]) -> float:
        weights, live = self._problem.weights[:, None], self._problem.samples.live
        left = total = 0.0
        for half, refit in enumerate(refits):
            samples = self._held_out(half)
            residual = (refit.rebuild(refit.apply(samples)) - samples)[live]
            left += ((residual * weights) ** 2).sum()
            total += ((samples[live] * weights) ** 2).sum()
        return float(np.sqrt(left / total))

    def _earns_its_place(self, entry: Entry, rival: Entry) -> bool:
        """At one count the first way is kept, as it rests on more of the samples."""
        if entry.count == rival.count or self._tissues(entry) <= self._tissues(rival):
            return False
        before = np.arange(rival.count, entry.count)
        spare = self._problem.analysis.plain.rank - before
        allowed = np.prod(1 - np.maximum(BY_CHANCE / np.maximum(spare, 1), PER_SOURCE * before))
        noise = self._problem.noise_share
        return bool(entry.score**2 - noise < allowed * (rival.score**2 - noise))

    def _tissues(self, entry: Entry) -> int:
        """How many of the sources are neither leftover movement nor a mixture of the others."""
        model = entry.proposal.model
        is_split = entry.proposal.is_measured and bool(redundant(model))
        return entry.count - len(zigzagging(model, self._problem.samples.data)) - is_split


def _is_needed(entry: Entry, rival: Entry, entries: Sequence[Entry]) -> bool:
    """A true mixture that fits twice as well is kept, with its warning, though it wavers.

    But if a count between the two already added little, the rest of the gain is fitted noise.
    """
    if any(each.fault == ADDS_LITTLE for each in entries if rival.count < each.count < entry.count):
        return False
    proposal = entry.proposal
    return proposal.is_exact_mixture and not proposal.objection and 2 * entry.score < rival.score


def _merit(entry: Entry) -> tuple[bool, float]:
    """Where none passes: the believable one that comes nearest to repeating."""
    figures = entry.repeatability.correlations if entry.repeatability else None
    return not entry.proposal.objection, 0.0 if figures is None else float(figures.min())
