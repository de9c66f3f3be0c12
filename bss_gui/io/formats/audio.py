"""Reads WAV, FLAC and Ogg files, and writes WAV.

Each track is a channel with a full scale of ±1.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
from scipy.io import wavfile

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import report_progress, tracked
from bss_gui.io.csv_writer import write_csv
from bss_gui.io.streams import allocate, finite_range

_BLOCK_VALUES = 1 << 18  # Reading in blocks lets the user see progress and cancel.
# By libsndfile's subtype. All others are read as float32.
_DTYPES = {
    **dict.fromkeys(("PCM_S8", "PCM_U8", "PCM_16", "ULAW", "ALAW"), "int16"),
    "PCM_32": "int32",
    "DOUBLE": "float64",
}
_UNKNOWN_LENGTH = 2**63 - 1  # libsndfile gives this number of frames if it cannot find the end.
_TRUNCATION_LOG = re.compile(r"^\s*data : (\d+) \(should be (\d+)\)", re.MULTILINE)
_STREAMING_SIZE = 0x7FFF0000  # Programs that write to a pipe claim at least this many bytes.
_PEAK_AMPLITUDE = 0.9  # This leaves headroom, so that a player that resamples does not clip.
_MAX_VALUES_PER_SECOND = 1e9  # The header contains the bytes per second in 32 bits.


def read(path: Path, options: LoadOptions) -> Dataset:
    try:
        with path.open("rb") as file, soundfile.SoundFile(file) as sound:
            stored = _read_samples(sound, path.name)
            rate, format, log = sound.samplerate, sound.format, sound.extra_info
    except soundfile.LibsndfileError as error:
        raise BssError(
            f"{path.name} could not be read as sound ({error.error_string.rstrip('.')}). "
            "Copy it again, or save it as WAV."
        ) from error
    is_truncated = _is_truncated(log)
    note = "The file is truncated, so the end of the recording may be missing."
    notes = (note,) if is_truncated else ()
    is_integer = stored.dtype.kind == "i"
    return Dataset(
        stored,
        slopes=np.full(len(stored), -1 / np.iinfo(stored.dtype).min) if is_integer else None,
        sample_rate=float(rate),
        name=path.stem,
        origin=Origin(files=(path,), format=format, notes=notes, is_truncated=is_truncated),
    )


def _read_samples(sound: soundfile.SoundFile, name: str) -> np.ndarray:
    """All the samples as (tracks, frames), in the stored type where possible."""
    if sound.frames in (0, _UNKNOWN_LENGTH):
        raise BssError(f"{name} contains no samples, or is truncated. Copy it again.")
    dtype = np.dtype(_DTYPES.get(sound.subtype, "float32"))
    shape = sound.channels, sound.frames
    limits.check_channels(shape, dtype.itemsize, name)
    stored, done = allocate(shape, dtype, name), 0
    while done < sound.frames:
        report_progress(done / sound.frames, f"Reading {name}")
        block = sound.read(_BLOCK_VALUES // sound.channels, dtype.name, always_2d=True)
        if not len(block):
            raise BssError(
                f"{name} is truncated: it ends after {done:,} of {sound.frames:,} samples. "
                "Copy it again."
            )
        stored[:, done : done + len(block)] = block.T
        done += len(block)
    return stored


def _is_truncated(log: str) -> bool:
    """libsndfile reads a truncated WAV or Ogg file, and reports the damage only in its log."""
    sizes = _TRUNCATION_LOG.search(log)
    # The log gives the size that the header declares, and then the size that is present.
    short_wav = sizes and int(sizes[2]) < int(sizes[1]) < _STREAMING_SIZE
    return bool(short_wav) or "lacks an end-of-stream bit" in log


def write(maps: np.ndarray, names: Sequence[str], data: Dataset, folder: Path) -> None:
    """Write each of the signals `maps` (n, samples) to its own file, scaled so as not to clip.

    sources_scale.csv lists the step by which a file's samples are multiplied to restore the values.
    """
    rate, scales = _integer_rate(data, tracks=1), []
    for i, signal in enumerate(tracked(maps)):
        low, high = finite_range(signal, "Writing the sounds")
        step = max(-low, high) / _PEAK_AMPLITUDE or 1.0
        samples = np.nan_to_num(signal / np.float32(step), copy=False, posinf=0, neginf=0)
        wavfile.write(folder / f"sources_{i + 1}.wav", rate, samples)
        scales.append((i + 1, names[i], 0, step))
    write_csv(folder / "sources_scale.csv", ("File number", "Source", "Offset", "Step"), scales)


def write_tracks(data: Dataset, path: Path) -> float:
    """Write one file with a track for each channel, and return the scale of its samples.

    A value is the sample times the scale, which is 1 unless the values would clip.
    """
    rate = _integer_rate(data, data.n_channels)
    if abs(rate / (data.sample_rate or 1) - 1) > 1e-6:
        raise BssError(
            f"A WAV file supports only whole sampling rates, and not {data.sample_rate:g} Hz. "
            "Export EDF or CSV."
        )
    low, high = finite_range(data.values, "Writing the sound")
    scale = 1.0 if max(-low, high) <= 1 else max(-low, high) / _PEAK_AMPLITUDE
    frames = np.empty((data.n_samples, data.n_channels), np.float32)
    for chunk in tracked(list(data.chunks()), "Writing the sound"):
        frames[chunk] = np.nan_to_num(data.samples(chunk, float).T / scale, posinf=0, neginf=0)
    wavfile.write(path, rate, frames)
    return scale


def _integer_rate(data: Dataset, tracks: int) -> int:
    if not data.sample_rate or not 1 <= data.sample_rate <= _MAX_VALUES_PER_SECOND / tracks:
        raise BssError(
            "A WAV file needs a sampling rate between 1 Hz and 1 GHz. Set the rate, or export CSV."
        )
    return round(data.sample_rate)
