"""Sources as sound."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, nth_part
from bss_gui.io.csv_writer import write_csv
from bss_gui.io.streams import finite_range

_PEAK = 0.9
_HIGHEST_RATE = 1e9  # The header holds the bytes per second in 32 bits.


def write(
    maps: np.ndarray, names: Sequence[str], data: Dataset, folder: Path, progress: Progress
) -> None:
    """A source's value is `step * sample`, with the step in sources_scale.csv."""
    if not data.sample_rate or not 1 <= data.sample_rate <= _HIGHEST_RATE:
        raise BssError(
            "A WAV file needs a sampling rate between 1 Hz and 1 GHz. Set the rate, or export CSV."
        )
    scales = []
    for i, signal in enumerate(maps):
        span = nth_part(progress, i, len(maps))
        low, high = finite_range(signal, span, "Writing the sounds")
        step = max(-low, high) / _PEAK or 1.0
        samples = np.nan_to_num(signal / np.float32(step), copy=False, posinf=0, neginf=0)
        wavfile.write(folder / f"sources_{i + 1}.wav", round(data.sample_rate), samples)
        scales.append((i + 1, names[i], 0, step))
    write_csv(folder / "sources_scale.csv", ("File number", "Source", "Offset", "Step"), scales)
