"""Sources, or a whole recording, as sound."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.io.csv_writer import write_csv
from bss_gui.io.streams import finite_range

_PEAK = 0.9
_MOST_VALUES_A_SECOND = 1e9  # The header holds the bytes per second in 32 bits.


def write(maps: np.ndarray, names: Sequence[str], data: Dataset, folder: Path) -> None:
    """A source's value is `step * sample`, with the step in sources_scale.csv."""
    rate, scales = _whole_rate(data, 1), []
    for i, signal in enumerate(tracked(maps)):
        low, high = finite_range(signal, "Writing the sounds")
        step = max(-low, high) / _PEAK or 1.0
        samples = np.nan_to_num(signal / np.float32(step), copy=False, posinf=0, neginf=0)
        wavfile.write(folder / f"sources_{i + 1}.wav", rate, samples)
        scales.append((i + 1, names[i], 0, step))
    write_csv(folder / "sources_scale.csv", ("File number", "Source", "Offset", "Step"), scales)


def write_tracks(data: Dataset, path: Path) -> float:
    """One file with a track for each channel. A value is the sample times the returned scale.

    The scale is 1 unless the values would clip.
    """
    rate = _whole_rate(data, data.n_channels)
    if abs(rate / (data.sample_rate or 1) - 1) > 1e-6:
        raise BssError(
            f"A WAV file holds only whole sampling rates, and not {data.sample_rate:g} Hz. "
            "Export EDF or CSV."
        )
    low, high = finite_range(data.values, "Writing the sound")
    scale = 1.0 if max(-low, high) <= 1 else max(-low, high) / _PEAK
    frames = np.empty((data.n_samples, data.n_channels), np.float32)
    for chunk in tracked(list(data.chunks()), "Writing the sound"):
        frames[chunk] = np.nan_to_num(data.samples(chunk, float).T / scale, posinf=0, neginf=0)
    wavfile.write(path, rate, frames)
    return scale


def _whole_rate(data: Dataset, tracks: int) -> int:
    if not data.sample_rate or not 1 <= data.sample_rate <= _MOST_VALUES_A_SECOND / tracks:
        raise BssError(
            "A WAV file needs a sampling rate between 1 Hz and 1 GHz. Set the rate, or export CSV."
        )
    return round(data.sample_rate)
