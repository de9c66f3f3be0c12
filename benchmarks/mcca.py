"""Accuracy and speed of kernel MCCA beside other methods, as Markdown."""

import argparse
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.decomposition import FastICA
from sklearn.kernel_approximation import Nystroem

import bss_gui
from benchmarks import mcca_cases as cases
from benchmarks.measuring import cpu_seconds, print_header, print_row, with_peak_bytes
from bss_gui.methods.sampling.blocks import SIGNAL_LAGS
from bss_gui.methods.scoring import correlation_score


def ours(mixtures: np.ndarray, method: str, **settings: object) -> np.ndarray:
    return bss_gui.separate(mixtures, method, n_sources=len(mixtures), **settings).sources


def fast_ica(mixtures: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # It cannot converge on Gaussian sources.
        return FastICA(random_state=0).fit_transform(mixtures.reshape(len(mixtures), -1).T).T


def nystroem_covariances(mixtures: np.ndarray) -> list[np.ndarray]:
    """What a scikit-learn user computes before even starting to diagonalise."""
    features = Nystroem(n_components=40, random_state=0).fit_transform(mixtures.T)
    features -= features.mean(0)
    return [features[lag:].T @ features[:-lag] for lag in SIGNAL_LAGS]


METHODS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "FastICA": fast_ica,
    "Linear MCCA": partial(ours, method="mcca"),
    "Paper's method": partial(ours, method="kernel-mcca", variant="paper"),
    "Kernel MCCA": partial(ours, method="kernel-mcca"),
}


def accuracy(runs: int) -> None:
    print_header("Mixture", *METHODS, "Its worst run")
    for name, make in cases.CASES.items():
        made = (make(np.random.default_rng(seed)) for seed in range(runs))
        scores = np.array(
            [[correlation_score(s, job(x)) for job in METHODS.values()] for s, x in made]
        )
        print_row(name, *(f"{score:.3f}" for score in (*scores.mean(0), scores[:, -1].min())))


def speed() -> None:
    print_header("A million samples of two sources", "Seconds", "Working memory (MB)")
    rng = np.random.default_rng(0)
    mixtures = cases.mixed(rng, cases.resonators(rng, 2, 1_000_000), cases.bend)[1]
    for name, job in {**METHODS, "Nystroem features and covariances": nystroem_covariances}.items():
        taken = cpu_seconds(partial(job, mixtures), 3)
        output, peak = with_peak_bytes(partial(job, mixtures))
        extra = peak - np.asarray(output).nbytes
        print_row(name, f"{taken:.2f}", f"{extra / 1e6:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10, help="random draws of each mixture")
    accuracy(parser.parse_args().runs)
    speed()
