"""Accuracy and speed of CAMNS beside other methods, as Markdown tables."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom

import bss_gui
from benchmarks import camns_cases as cases
from benchmarks import camns_peers as peers
from benchmarks.measuring import Job, cpu_seconds, print_header, print_row, with_peak_bytes
from benchmarks.volumes import perfusion_volume
from bss_gui.methods.scoring import correlation_score


def scores(sources: np.ndarray, mixtures: np.ndarray) -> list[float]:
    n, rows = len(sources), mixtures.reshape(len(mixtures), -1)
    found = [bss_gui.separate(mixtures, n_sources=n, denoise=on).sources for on in (False, True)]
    found += [peer(rows, n) for peer in peers.PEERS.values()]
    return [np.nan if maps is None else correlation_score(sources, maps) for maps in found]


def accuracy(makers: dict[str, Callable[[cases.Rng], cases.Case]], runs: int) -> None:
    print_header("Case", "CAMNS", "Denoised", *peers.PEERS)
    for name, make in makers.items():
        means = np.mean([scores(*make(np.random.default_rng(seed))) for seed in range(runs)], 0)
        print_row(name, *("-" if np.isnan(mean) else f"{mean:.4f}" for mean in means))


def speed() -> None:
    """Processor time of the whole of `separate`, checks included."""
    print_header("Job", "Seconds", "Times CAMNS")
    pictures = zoom(cases.generated_pictures(5), (1, 2, 2), order=1)
    images = cases.overlaid(np.random.default_rng(0), pictures, 5, None)[1]
    volume = perfusion_volume((64, 256, 256)).astype(np.float32)
    rows = volume.reshape(len(volume), -1)
    jobs: dict[str, tuple[Job, dict[str, Job]]] = {
        "Five 256 × 256 pictures": (
            partial(bss_gui.separate, images, n_sources=5),
            {"CAMNS-LP": partial(peers.camns_lp, images.reshape(5, -1), 5)},
        ),
        "256 × 256 × 64 × 30 volume": (
            partial(bss_gui.separate, volume, n_sources=3),
            {
                "two bare matrix products": lambda: (rows @ rows.T, rows[:3, :30] @ rows),
                "FastICA": partial(peers.fast_ica, rows, 3),
                "NMF": partial(peers.nmf, rows, 3),
            },
        ),
    }
    for name, (job, others) in jobs.items():
        ours = cpu_seconds(job, 3)
        print_row(f"{name}: CAMNS", f"{ours:.3f}", 1)
        for peer, other in others.items():
            theirs = cpu_seconds(other)
            print_row(f"{name}: {peer}", f"{theirs:.2f}", f"{theirs / ours:.1f}")


def scaling() -> None:
    print_header("int16 volume", "Stored (MB)", "Seconds", "Working memory beyond the maps (MB)")
    one = perfusion_volume((64, 256, 256))
    for copies in (1, 10):
        volume = np.tile(one, (1, copies, 1, 1))
        taken = cpu_seconds(partial(bss_gui.separate, volume, n_sources=3), 2)
        result, peak = with_peak_bytes(partial(bss_gui.separate, volume, n_sources=3))
        extra = peak - result.sources.nbytes
        shape = " × ".join(map(str, volume.shape[::-1]))
        print_row(shape, round(volume.nbytes / 1e6), f"{taken:.2f}", round(extra / 1e6))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.camns", description=__doc__)
    parser.add_argument("--only", choices=["paper", "simulated", "speed"], help="run one part")
    parser.add_argument("--images", type=Path, help="a folder of pictures for the paper's part")
    parser.add_argument("--runs", type=int, help="default: 50 for the paper's part, 5 for the rest")
    args = parser.parse_args()
    if args.only in (None, "paper"):
        pictures = cases.pictures_in(args.images) if args.images else cases.generated_pictures(3)
        table_one = {
            "3 channels, no noise": lambda rng: cases.overlaid(rng, pictures, 3, None),
            "15 channels, 25 dB": lambda rng: cases.overlaid(rng, pictures, 15, 25),
        }
        accuracy(table_one, args.runs or 50)
    if args.only in (None, "simulated"):
        accuracy(cases.SIMULATED, args.runs or 5)
    if args.only in (None, "speed"):
        speed()
        scaling()


if __name__ == "__main__":
    main()
