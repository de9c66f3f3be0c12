"""The calibration of the verdict on simulated runs with known sources, as Markdown tables.

A result is good if it has the true number of sources and each correlates with its true source at
0.95 or more. It is bad if the number is wrong or a correlation is under 0.85, and fair otherwise.
A nonlinear model is scored by rank correlation, as it recovers sources only up to a monotonic
transformation. Tissue classes that lie mostly in the same tissue are merged first, as a user would.

Tune the checks with `--tuning-only`, which uses neither the held-out kinds nor the reported seeds.
"""

import argparse
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, get_args

import numpy as np
from scipy.stats import rankdata

from benchmarks.verdict_cases import HELD_OUT, TUNING, Trial
from bss_gui.core.errors import BssError
from bss_gui.core.result import Result
from bss_gui.core.verdict import State
from bss_gui.methods.scoring import best_pairs, correlations

GOOD_CORRELATION, BAD_CORRELATION = 0.95, 0.85
FIRST_REPORTED_SEED = 1000


class Outcome(NamedTuple):
    kind: str
    quality: str
    state: str


def worst_correlation(truth: np.ndarray, result: Result) -> float:
    """The lowest correlation of a true source with its match, or 0 if the count is wrong."""
    truth, found = (rows.reshape(len(rows), -1) for rows in (truth, result.sources))
    if result.fit.model.gives_memberships:
        tissues = (truth @ found.T).argmax(0)
        found = np.array([found[tissues == i].sum(0) for i in range(len(truth))])
    if len(found) != len(truth):
        return 0.0
    if result.mixing is None:
        truth, found = rankdata(truth, axis=1), rankdata(found, axis=1)
    table = correlations(truth, found, signed=result.fit.model.gives_abundances)
    return min(value for *_, value in best_pairs(table))


def quality_of(truth: np.ndarray, result: Result) -> str:
    worst = worst_correlation(truth, result)
    return "good" if worst >= GOOD_CORRELATION else "bad" if worst < BAD_CORRELATION else "fair"


def generator_for(kind: str, seed: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(kind.encode()), seed])


def outcomes_of(trials: Mapping[str, Trial], seeds: Iterable[int]) -> Iterator[Outcome]:
    for seed in seeds:
        for kind, trial in trials.items():
            try:
                truth, result = trial(generator_for(kind, seed))
            except BssError:
                yield Outcome(kind, "refused", "")
            else:
                yield Outcome(kind, quality_of(truth, result), result.verdict.state)


def error_rates(outcomes: list[Outcome]) -> list[str]:
    """The bad results marked reliable, and the good ones marked otherwise, as "1 of 8 (12.5%)"."""
    missed = [one.state == "reliable" for one in outcomes if one.quality == "bad"]
    doubted = [one.state != "reliable" for one in outcomes if one.quality == "good"]
    return [
        f"{sum(errors)} of {len(errors)} ({np.mean(errors):.1%})" if errors else "none to test"
        for errors in (missed, doubted)
    ]


def print_tables(title: str, outcomes: list[Outcome], by_kind: bool) -> None:
    counts, states = Counter((one.quality, one.state) for one in outcomes), get_args(State)
    print(f"\n{title}: {len(outcomes)} runs, of which {counts['refused', '']} were refused.\n")
    print("| Result |", " | ".join(state.capitalize() for state in states), "|\n|---|---|---|---|")
    for quality in ("good", "fair", "bad"):
        print(f"| {quality.capitalize()} |", *(f"{counts[quality, state]} |" for state in states))
    print("\nBad marked reliable: {}. Good marked otherwise: {}.".format(*error_rates(outcomes)))
    if by_kind:
        print("\n| Kind | Bad marked reliable | Good marked otherwise |\n|---|---|---|")
        for kind in dict.fromkeys(one.kind for one in outcomes):
            rates = error_rates([one for one in outcomes if one.kind == kind])
            print(f"| {kind} |", " | ".join(rates), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=12, help="runs of each kind")
    parser.add_argument("--by-kind", action="store_true", help="list the errors of each kind")
    parser.add_argument("--tuning-only", action="store_true", help="skip all held-out runs")
    options = parser.parse_args()
    groups = {"Tuning kinds, new seeds": TUNING, "Held-out kinds": HELD_OUT}
    first = FIRST_REPORTED_SEED
    if options.tuning_only:
        groups, first = {"Tuning kinds, tuning seeds": TUNING}, 0
    for title, trials in groups.items():
        outcomes = list(outcomes_of(trials, range(first, first + options.seeds)))
        print_tables(title, outcomes, options.by_kind)


if __name__ == "__main__":
    main()
