"""WAV, FLAC and Ogg: one channel for each track, on a full scale of ±1."""

import re
from pathlib import Path

import numpy as np
import soundfile

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import report_progress
from bss_gui.io.streams import allocate

_BLOCK_VALUES = 1 << 18
_TYPES = {
    **dict.fromkeys(("PCM_S8", "PCM_U8", "PCM_16", "ULAW", "ALAW"), "int16"),
    "PCM_32": "int32",
    "DOUBLE": "float64",
}
_UNKNOWN_LENGTH = 2**63 - 1
_SHORTENED = re.compile(r"^\s*data : (\d+) \(should be (\d+)\)", re.MULTILINE)
_STREAMED = 0x7FFF0000  # Programs that write to a pipe claim at least this many bytes.


def read(path: Path, options: LoadOptions) -> Dataset:
    try:
        with path.open("rb") as file, soundfile.SoundFile(file) as sound:
            stored = _samples(sound, path.name)
            rate, format, log = sound.samplerate, sound.format, sound.extra_info
    except soundfile.LibsndfileError as error:
        raise BssError(
            f"{path.name} could not be read as sound ({error.error_string.rstrip('.')}). "
            "Copy it again, or save it as WAV."
        ) from error
    cut_short = _is_cut_short(log)
    notes = ("The file is cut short, so the end of the recording may be missing.",) * cut_short
    whole_numbers = stored.dtype.kind == "i"
    return Dataset(
        stored,
        slopes=np.full(len(stored), -1 / np.iinfo(stored.dtype).min) if whole_numbers else None,
        sample_rate=float(rate),
        name=path.stem,
        origin=Origin(files=(path,), format=format, notes=notes, cut_short=cut_short),
    )


def _samples(sound: soundfile.SoundFile, name: str) -> np.ndarray:
    if sound.frames in (0, _UNKNOWN_LENGTH):
        raise BssError(f"{name} holds no samples, or is cut short. Copy it again.")
    dtype = np.dtype(_TYPES.get(sound.subtype, "float32"))
    shape = sound.channels, sound.frames
    limits.check_channels(shape, dtype.itemsize, name)
    stored, done = allocate(shape, dtype, name), 0
    while done < sound.frames:
        report_progress(done / sound.frames, f"Reading {name}")
        block = sound.read(_BLOCK_VALUES // sound.channels, dtype.name, always_2d=True)
        if not len(block):
            raise BssError(
                f"{name} is cut short: it ends after {done:,} of {sound.frames:,} samples. "
                "Copy it again."
            )
        stored[:, done : done + len(block)] = block.T
        done += len(block)
    return stored


def _is_cut_short(log: str) -> bool:
    """libsndfile reads what is left of a short WAV or Ogg file, and says so only in its log."""
    sizes = _SHORTENED.search(log)
    short_wav = sizes and int(sizes[2]) < int(sizes[1]) < _STREAMED
    return bool(short_wav) or "lacks an end-of-stream bit" in log
