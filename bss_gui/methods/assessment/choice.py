"""What the judge chose and why, in plain sentences."""

from collections.abc import Sequence

from bss_gui.core.check import Check
from bss_gui.core.words import counted
from bss_gui.methods.judge import Entry, Proposal
from bss_gui.methods.problem import Problem


def checks(problem: Problem, entries: Sequence[Entry], chosen: int) -> list[Check]:
    entry, found = entries[chosen], []
    if objection := entry.proposal.objection:
        finding = f"The signatures were found {entry.proposal.manner}, which {objection}."
        found.append(Check("Signatures", "warning", finding, *_other_way(entry)))
    if problem.n_sources is None:
        found.append(_count(problem, entries, entry))
    return found


def account(problem: Problem, proposal: Proposal) -> str:
    """Sentences for a paper's methods."""
    sentences = [proposal.account]
    if held := problem.known.shape[1]:
        sentences.append(f"The fit was given {counted(held, 'known signature')} to hold fixed.")
    if proposal.refits:
        sentences.append(
            f"Repeatability was measured by {len(proposal.refits)} refits to random halves of the "
            f"{problem.samples.noun}."
        )
    if problem.n_sources is None:
        sentences.append(
            "The number of sources was the largest whose maps repeated and explained more of the "
            f"held-out {problem.samples.noun}."
        )
    return " ".join(filter(None, sentences))


def _other_way(entry: Entry) -> tuple[str, tuple[int, ...], dict[str, object]]:
    if entry.proposal.model.gives_amounts:
        return "Let the signatures be found automatically.", (), {"way": "auto"}
    if entry.count > 2:
        return "Ask for fewer sources.", (), {"n_sources": entry.count - 1}
    return "Try another method.", (), {}


def _count(problem: Problem, entries: Sequence[Entry], entry: Entry) -> Check:
    topic, n, analysis = "Number of sources", entry.count, problem.analysis
    if analysis.is_clear and n == analysis.count:
        why = "its rank" if analysis.is_noise_free else "how many stand above the noise"
        return Check(topic, "good", f"The data holds {counted(n, 'source')}, which is {why}.")
    larger = [other for other in entries if other.count > n and not other.proposal.objection]
    if fits := [other for other in larger if other.proposal.is_exact_mixture]:
        finding = (
            f"The data fits a mixture of {fits[0].count} sources, but those are uncertain, so this "
            f"result has {n}. Its maps hold some of what is left out."
        )
        advice = "Look at the other candidates, or give the signatures that you know."
        return Check(topic, "warning", finding, advice, remedy={"n_sources": fits[0].count})
    if larger:
        why = f"a result with {larger[0].count} {larger[0].fault}"
    elif n >= analysis.plain.rank:
        why = f"{counted(len(problem.samples.live), 'channel')} cannot give more"
    else:
        why = "no further one stands out in the spectrum"
    return Check(topic, "note", f"The result has {counted(n, 'source')}, as {why}.")
