"""Default results on labelled real scans beside other methods, as a Markdown table.

Reads the public test data in the folder that BSS_GUI_TEST_DATA names.
"""

import time
from pathlib import Path
from typing import NamedTuple

import nibabel as nib
import numpy as np

import bss_gui
from benchmarks import camns_peers as peers
from benchmarks.measuring import data_folder, print_header, print_row
from bss_gui.core.axis import ChannelAxis
from bss_gui.methods.scoring import best_pairs, correlation_score, correlations

PACKED = "glioma_a", "glioma_b", "sclerosis", "prostate_dce", "fat_water"
PEERS = {"VCA": peers.vca, "NMF": peers.nmf, "FastICA": peers.fast_ica}
SEEDS = 4


class Scan(NamedTuple):
    data: bss_gui.Dataset
    tissues: np.ndarray  # (tissues, *grid): masks, or amounts.
    scored: np.ndarray


def labelled_scans(folder: Path) -> dict[str, Scan]:
    images, labels = (
        nib.Nifti1Image.from_filename(folder / "head_4_sequences" / name).get_fdata().squeeze().T
        for name in ("multispectral_mri.nii.gz", "training_mask_1_6.nii.gz")
    )
    tissues = np.array([np.isin(labels, group) for group in ([2, 3], [4], [6])])
    scans = {"head_4_sequences": Scan(bss_gui.Dataset(images), tissues, tissues.max(0))}
    for name in PACKED:
        file = np.load(folder / "scans" / f"{name}.npz")
        kind = str(file["axis_kind"])
        axis = ChannelAxis(kind, tuple(file["axis_values"].tolist())) if kind else None
        scans[name] = Scan(
            bss_gui.Dataset(file["values"], axis=axis), file["tissues"], file["scored"]
        )
    return scans


def steadiness(results: list[bss_gui.Result]) -> float:
    """The worst map's correlation between the first seed and another, or 0 if counts differ."""
    first, *others = results
    if any(len(other.sources) != len(first.sources) for other in others):
        return 0.0
    tables = (correlations(first.sources, other.sources, first.subject) for other in others)
    return min(value for table in tables for *_, value in best_pairs(table))


def main() -> None:
    if not (folder := data_folder()):
        return
    print_header("Scan", "Sources", "Steady", "Seconds", "CAMNS", *PEERS)
    table = []
    for name, scan in labelled_scans(folder).items():
        start = time.process_time()
        results = [bss_gui.separate(scan.data, seed=seed) for seed in range(SEEDS)]
        seconds, n = (time.process_time() - start) / SEEDS, len(results[0].sources)
        rows, subject = scan.data.samples(slice(None), float), np.ravel(results[0].subject)
        found = [results[0].sources]
        for peer in PEERS.values():  # Each is given our count and our foreground.
            found.append(np.zeros((n, len(subject))))
            found[-1][:, subject] = peer(rows[:, subject], n)
        table.append([correlation_score(scan.tissues, maps, scan.scored) for maps in found])
        scores = (f"{score:.3f}" for score in table[-1])
        print_row(name, n, f"{steadiness(results):.3f}", f"{seconds:.2f}", *scores)
    print_row("Mean", "", "", "", *(f"{score:.3f}" for score in np.mean(table, axis=0)))


if __name__ == "__main__":
    main()
