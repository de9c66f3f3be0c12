"""Signals as a table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import tracked
from bss_gui.io.csv_writer import csv_bytes, csv_text

_CELLS_AT_ONCE = 20_000  # Formatting holds the interpreter lock.


def write(maps: np.ndarray, names: Sequence[str], data: Dataset, path: Path) -> None:
    """The first column is the time or other position, if that is known."""
    signals = np.atleast_2d(maps)
    axis = data.sample_axis
    placed = not axis.is_numbering
    header = [axis.label] * placed + list(names or ["Mask"])
    # Nine digits bring back every float32 exactly.
    line = b",".join([b"%.15g"] * placed + [b"%.9g"] * len(signals)) + b"\n"
    rows = _CELLS_AT_ONCE // len(header)
    with path.open("wb") as file:
        file.write(csv_bytes(csv_text(header, ())))
        for start in tracked(range(0, data.n_samples, rows), "Writing the sources"):
            block = signals[:, start : start + rows]
            if placed:
                block = np.vstack([axis.at(start + np.arange(block.shape[1])), block])
            file.write(line * block.shape[1] % tuple(block.T.ravel().tolist()))
