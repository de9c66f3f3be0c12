"""The overlap of tissue classes with published labels, beside that of k-means.

python -m benchmarks.classes SCAN.npz...

Each file holds `values` (channels, *grid), `tissues` (tissues, *grid), the voxels that are
`scored`, `axis_kind` and `axis_values`.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

import bss_gui
from bss_gui.core.axis import ChannelAxis

MOST_MERGED = 3


def dice(labels: np.ndarray, tissues: np.ndarray) -> float:
    """The tissues' mean overlap with their best classes, of which a user may merge a few."""
    sizes, scores = np.bincount(labels), []
    for tissue in tissues:
        inside = np.bincount(labels[tissue], minlength=len(sizes))
        best = np.argsort(-inside / np.maximum(sizes, 1))[:MOST_MERGED]
        scores.append((2 * inside[best].cumsum() / (sizes[best].cumsum() + tissue.sum())).max())
    return float(np.mean(scores))


def compare(path: Path) -> tuple[float, float]:
    file = np.load(path)
    values, scored, kind = file["values"], file["scored"], str(file["axis_kind"])
    axis = ChannelAxis(kind, tuple(file["axis_values"])) if kind else None
    ours = bss_gui.classify(bss_gui.Dataset(values, axis=axis)).labels
    voxels = values[:, ours > 0].T.astype(float)
    peer = np.zeros_like(ours)
    peer[ours > 0] = 1 + KMeans(12, n_init=4, random_state=0).fit_predict(voxels / voxels.std(0))
    tissues = file["tissues"][:, scored].astype(bool)
    return dice(ours[scored], tissues), dice(peer[scored], tissues)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", nargs="+", type=Path)
    rows = {path.stem: compare(path) for path in parser.parse_args().scans}
    print(f"{'Scan':20} Classes  k-means")
    for name, (ours, peer) in [*rows.items(), ("Mean", np.mean(list(rows.values()), 0))]:
        print(f"{name:20} {ours:7.3f}  {peer:7.3f}")


if __name__ == "__main__":
    main()
