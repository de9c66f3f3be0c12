"""Writes signals as a CSV table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import tracked
from bss_gui.io.csv_writer import csv_bytes, csv_text

_BLOCK_CELLS = 20_000  # Formatting holds the interpreter lock, so blocks are kept small.


def write(maps: np.ndarray, names: Sequence[str], data: Dataset, path: Path) -> None:
    """Write signals (n, samples) as columns, after any column of times or positions.

    Without names, the one signal is a mask.
    """
    signals = np.atleast_2d(maps)
    axis = data.sample_axis
    has_axis = not axis.is_numbering
    header = list(names or ["Mask"])
    formats = [b"%.9g"] * len(signals)  # Nine significant digits reproduce any float32 exactly.
    if has_axis:
        header.insert(0, axis.label)
        formats.insert(0, b"%.15g")
    line = b",".join(formats) + b"\n"
    rows = _BLOCK_CELLS // len(header)
    with path.open("wb") as file:
        file.write(csv_bytes(csv_text(header, ())))
        for start in tracked(range(0, data.n_samples, rows), "Writing the sources"):
            block = signals[:, start : start + rows]
            if has_axis:
                block = np.vstack([axis.at(start + np.arange(block.shape[1])), block])
            file.write(line * block.shape[1] % tuple(block.T.ravel().tolist()))
