"""Table 1 of the CAMNS paper, with our figures beside the published ones."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

import bss_gui
from benchmarks import camns_cases as cases
from benchmarks import camns_peers as peers
from benchmarks.measuring import print_header, print_row
from bss_gui.methods.scoring import correlation_score
from bss_gui.workflow.mixing.experiment import mix

Separator = Callable[[np.ndarray, int], np.ndarray | None]

# The number of mixtures and the signal-to-noise ratio in decibels.
CONDITIONS = {"3 mixtures, no noise": (3, None), "15 mixtures, 25 dB": (15, 25)}
# Each method, with the paper's figures for the two conditions.
METHODS: dict[str, tuple[Separator, tuple[float, float]]] = {
    "CAMNS, the paper's search": (peers.papers_search, (0.9872, 0.9336)),
    "nLCA": (peers.nlca, (0.9811, 0.9116)),
    "Non-negative ICA": (peers.non_negative_ica, (0.7519, 0.7311)),
    "NMF": (peers.multiplicative_nmf, (0.7406, 0.7153)),
}
DIFFERENCES = """
This is not an exact replication:
- The paper mixed three correlated faces from Cichocki and Amari's benchmarks, which are not
  distributed here. Scores depend strongly on the pictures.
- It does not give the distribution of its mixing weights. Ours are uniform, with unit row sums.
- It gives no settings for its comparators, and these are our implementations. nLCA is the later
  volume-maximisation form, and not the 2006 algorithm that the paper cites."""


def run_scores(pictures: np.ndarray, channels: int, snr_db: float | None, seed: int) -> list[float]:
    """The score of each of `METHODS` on one random mixture, followed by that of the default."""
    mixtures = cases.overlaid(np.random.default_rng(seed), pictures, channels, snr_db)[1]
    n, rows = len(pictures), mixtures.reshape(channels, -1)
    found = [separator(rows, n) for separator, _ in METHODS.values()]
    found.append(bss_gui.separate(mixtures, "camns", n_sources=n).sources)
    return [correlation_score(pictures, sources) for sources in found]


def print_table(pictures: np.ndarray, runs: int) -> None:
    pairs = np.corrcoef(pictures.reshape(len(pictures), -1))[np.triu_indices(len(pictures), 1)]
    print(f"Correlations between the pictures: {', '.join(f'{pair:.2f}' for pair in pairs)}.")
    print(f"Mean correlation with the true sources over {runs} runs, ± its standard error.")
    scores = np.array(
        [
            [run_scores(pictures, *condition, seed) for seed in range(runs)]
            for condition in CONDITIONS.values()
        ]
    )
    means, errors = scores.mean(1), scores.std(1) / np.sqrt(max(runs - 1, 1))
    published = {name: [f"{x:.4f}" for x in figures] for name, (_, figures) in METHODS.items()}
    published["CAMNS, this program's default"] = ["-", "-"]
    print_header("Method", *(title for name in CONDITIONS for title in (name, "Published")))
    for i, (name, figures) in enumerate(published.items()):
        ours = [f"{m:.4f} ± {e:.4f}" for m, e in zip(means[:, i], errors[:, i], strict=True)]
        print_row(name, *(cell for pair in zip(ours, figures, strict=True) for cell in pair))
    print(DIFFERENCES)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.camns_table", description=__doc__)
    parser.add_argument("--images", type=Path, help="use the first three pictures of this folder")
    parser.add_argument("--runs", type=int, default=50, help="random mixtures in each condition")
    args = parser.parse_args()
    pictures = cases.pictures_in(args.images) if args.images else mix().truth.astype(float)
    print_table(pictures, args.runs)


if __name__ == "__main__":
    main()
