"""The sources of a mixing experiment: built-in pictures and sounds, or the user's own files."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.workflow.loading import PathName, load

Source = PathName | np.ndarray

# These public-domain and CC0 photographs are installed with scikit-image.
PICTURES = {
    "astronaut": "astronaut.png",
    "camera": "camera.png",
    "cat": "chelsea.png",
    "coffee": "coffee.png",
    "coins": "coins.png",
    "rocket": "rocket.jpg",
}
SOUNDS = ("melody", "siren", "bass", "bell", "wind")
DEFAULT_PICTURES = ("astronaut", "camera", "coffee")
DEFAULT_SOUNDS = ("melody", "siren")

# In pixels: the side of a built-in picture, and the longest side to which a user's is reduced.
PICTURE_SIDE, MAX_PICTURE_SIDE = 256, 1024
SOUND_RATE, SOUND_SECONDS = 8000.0, 3
MAX_SOUND_SAMPLES = 2_000_000


@dataclass(frozen=True, eq=False)
class TrueSources:
    """Sources on one grid, each with a peak magnitude of 1."""

    values: np.ndarray  # (n, rows, columns) or (n, samples)
    names: tuple[str, ...]
    sample_rate: float | None = None

    @property
    def is_signal(self) -> bool:
        return self.values.ndim == 2


def read_source(source: Source) -> Dataset:
    """One picture or sound as a single channel. Colours and stereo tracks are averaged."""
    if not isinstance(source, str | PathLike):
        if (shape := np.shape(source)) and len(shape) <= 2:
            return Dataset(np.asarray(source)[None])
        raise BssError(f"A source must be shaped (samples,) or (rows, columns), not {shape}.")
    if source in PICTURES:
        return _built_in_picture(str(source))
    if source in SOUNDS:
        return Dataset(_synthesise(str(source))[None], sample_rate=SOUND_RATE, name=str(source))
    path = Path(source)
    if not path.expanduser().exists():
        raise BssError(
            f"There is no file or built-in source {str(source)!r}. The built-in sources are: "
            f"{', '.join([*PICTURES, *SOUNDS])}."
        )
    data = load(path)
    if len(data.grid) == 3 and data.grid[0] > 1:
        raise BssError(f"{path.name} is a volume. Choose single pictures or sounds to mix.")
    values = data.values.mean(0).reshape(1, *data.grid[-2:])
    return Dataset(values, sample_rate=data.sample_rate, name=path.stem)


def on_common_grid(sources: Sequence[Dataset]) -> TrueSources:
    """Resize pictures to the smallest, or give sounds the lowest rate and the shortest length."""
    if len(sources) < 2:
        raise BssError("Choose at least two sources to mix.")
    if len({source.is_signal for source in sources}) > 1:
        raise BssError("Pictures and sounds cannot be mixed together. Choose one kind.")
    for source in sources:
        if not np.isfinite(source.stored).all():
            raise BssError(f"The source “{source.name}” has missing values, so it cannot be mixed.")
    rate = min((source.sample_rate for source in sources if source.sample_rate), default=None)
    if sources[0].is_signal:
        rows = [_resample_sound(source, rate) for source in tracked(sources, "Resampling")]
        length = min(*map(len, rows), MAX_SOUND_SAMPLES)
        values = np.array([row[:length] for row in rows], float)
    else:
        smallest = np.min([source.grid for source in sources], axis=0)
        height, width = np.ceil(smallest * min(MAX_PICTURE_SIDE / smallest.max(), 1)).astype(int)
        pictures = [_resize_picture(source.values[0], height, width) for source in sources]
        values = np.array(pictures, float)
    for source, row in zip(sources, values, strict=True):
        if np.ptp(row) == 0:
            raise BssError(
                f"The source “{source.name}” is constant in the part that would be mixed."
            )
        row /= np.abs(row).max()
    return TrueSources(values, tuple(source.name for source in sources), rate)


@cache
def _built_in_picture(name: str) -> Dataset:
    colours = load(str(files("skimage") / "data" / PICTURES[name])).values
    return Dataset(_resize_picture(colours.mean(0), PICTURE_SIDE, PICTURE_SIDE)[None], name=name)


def _resize_picture(picture: np.ndarray, height: int, width: int) -> np.ndarray:
    """Scale and crop about the centre. Averaging over boxes cannot create negative pixels."""
    from PIL import Image, ImageOps

    image = Image.fromarray(picture.astype(np.float32))
    return np.asarray(ImageOps.fit(image, (int(width), int(height)), Image.Resampling.BOX))


def _resample_sound(sound: Dataset, rate: float | None) -> np.ndarray:
    from scipy.signal import resample_poly

    if not rate or not sound.sample_rate:
        return sound.values[0]
    ratio = Fraction(sound.sample_rate / rate).limit_denominator(1000)
    return resample_poly(sound.values[0], ratio.denominator, ratio.numerator)


def _synthesise(name: str) -> np.ndarray:
    """A built-in sound. They differ in pitch and rhythm, which is what MCCA relies on."""
    from scipy.signal import butter, sosfilt

    seconds = np.arange(SOUND_SECONDS * SOUND_RATE) / SOUND_RATE

    def tone(hertz: np.ndarray) -> np.ndarray:
        return np.sin(2 * np.pi * np.cumsum(hertz) / SOUND_RATE)

    def notes(lowest_hertz: float, semitones: list[int]) -> np.ndarray:
        elapsed, index = np.modf(seconds / SOUND_SECONDS * len(semitones))
        hertz = lowest_hertz * 2 ** (np.take(semitones, index.astype(int)) / 12)
        return np.sin(np.pi * elapsed) ** 0.5 * np.exp(-elapsed) * tone(hertz)

    match name:
        case "melody":
            return notes(262, [0, 4, 7, 9, 7, 4, 5, 2, 0])
        case "bass":
            return notes(82, [0, 7, 5, 0])
        case "siren":
            sweep = np.sin(2 * np.pi * 0.7 * seconds)
            return (1 + 0.6 * sweep) * tone(700 + 120 * sweep)
        case "bell":
            partials = np.sin(2 * np.pi * np.outer([1040, 1570, 2110], seconds))
            return np.exp(-5 * (seconds % 0.6)) * ([1, 0.5, 0.25] @ partials)
        case _:  # This is "wind".
            band = butter(2, (120, 220), "bandpass", fs=SOUND_RATE, output="sos")
            noise = sosfilt(band, np.random.default_rng(0).standard_normal(len(seconds)))
            return noise * (1 + 0.7 * np.sin(2 * np.pi * 0.55 * seconds))
