"""How close the blind choice of kernel components comes to what the paper's feature space holds."""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.signal import lfilter

import bss_gui
from benchmarks import mcca_cases as cases
from benchmarks.camns_cases import Case, Rng
from benchmarks.measuring import print_header, print_row
from bss_gui.core.dataset import Dataset
from bss_gui.methods.scoring import correlation_score

COLUMNS = "Picked blind", "Best components", "Best combinations"


def scores(sources: np.ndarray, mixtures: np.ndarray | Dataset, **settings: object) -> list[float]:
    """The score of the paper's method, and two upper bounds that use the true sources."""
    n = len(sources)
    result = bss_gui.separate(mixtures, "kernel-mcca", n_sources=n, variant="paper", **settings)
    assert result.fit.components is not None
    components = result.fit.components.model.apply(result.prepared.samples(slice(None)))
    terms = np.column_stack([components.T, np.ones(components.shape[1])])
    regressed = terms @ np.linalg.lstsq(terms, sources.reshape(n, -1).T)[0]
    return [correlation_score(sources, each) for each in (result.sources, components, regressed.T)]


def spiral_example(seed: int) -> tuple[np.ndarray, Dataset]:
    data = bss_gui.example("spiral", seed)
    return data.truth, data


def slow_and_fast(rng: Rng) -> Case:
    """A tone whose harmonics are all slower than the other source, which misleads slow features."""
    slow = np.sin(rng.uniform(0.01, 0.1) * np.arange(8000))
    fast = lfilter([1], [1, -rng.uniform(0, 0.8)], rng.normal(size=8000))
    return cases.mixed(rng, np.array([slow, fast]), cases.linear)


def seeded(make: Callable[[Rng], Case], seed: int) -> Case:
    return make(np.random.default_rng(seed))


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.mcca_components", description=__doc__
    )
    parser.add_argument("--runs", type=int, default=10, help="random draws of each mixture")
    # The picker's weights were chosen on seeds below 200, so the default seeds are held out.
    parser.add_argument("--first-seed", type=int, default=200)
    parser.add_argument("--kernel-width", type=float, help="default: automatic")
    args = parser.parse_args()
    generated = {**cases.CASES, "Linear, a slow tone and fast noise": slow_and_fast}
    makers = {name: partial(seeded, make) for name, make in generated.items()}
    seeds = range(args.first_seed, args.first_seed + args.runs)
    print_header("Mixture", *COLUMNS)
    for name, make in {"The spiral example": spiral_example, **makers}.items():
        means = np.mean([scores(*make(seed), kernel_width=args.kernel_width) for seed in seeds], 0)
        print_row(name, *(f"{mean:.3f}" for mean in means))


if __name__ == "__main__":
    main()
