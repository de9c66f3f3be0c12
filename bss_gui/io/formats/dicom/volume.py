"""Filling the array: stored values with their slopes, and thumbnails."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress, tracked
from bss_gui.io.formats.dicom.channels import Channel
from bss_gui.io.formats.dicom.frames import Frame
from bss_gui.io.formats.dicom.mosaic import cut
from bss_gui.io.formats.dicom.pixels import Pixels, read_frames
from bss_gui.io.streams import allocate

THUMBNAIL_SIZE = 128

Volumes = Sequence[Sequence[Frame]]


def read_channels(
    channels: Sequence[Channel], notes: list[str]
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """The stored values, and slopes and intercepts as (channels, slices) where they matter."""
    volumes = [channel.frames for channel in channels]
    frames = [frame for channel in channels for frame in (*channel.frames, *channel.imaginary)]
    philips = all(frame.philips_slope for frame in frames)
    if philips:
        notes.append(
            "Philips' floating-point scale was used, which is comparable between series: "
            "(stored × rescale slope + intercept) / (rescale slope × scale slope)."
        )
    elif len({(frame.slope, frame.intercept) for frame in frames}) > 1:
        notes.append("The rescale slope differs between images, and each image's own was used.")
    if any(channel.imaginary for channel in channels):
        return _magnitudes(channels, philips), None, None
    slopes, intercepts = _scales(volumes, philips)
    stored = _stored(volumes)
    return stored, slopes if (slopes != 1).any() else None, intercepts if intercepts.any() else None


def thumbnail(frame: Frame) -> np.ndarray | None:
    """A small picture with square pixels, or None if the file is damaged."""
    try:
        picture = _stored([[frame]])[0, 0]
    except BssError:
        return None
    extent = np.multiply(picture.shape, frame.plane.spacing or 1)
    counts = np.ceil(extent / extent.max() * THUMBNAIL_SIZE).astype(int)
    picks = [np.arange(n) * size // n for n, size in zip(counts, picture.shape, strict=True)]
    return picture[np.ix_(*picks)].astype(np.float32)


def _empty(volumes: Volumes, dtype: np.dtype) -> np.ndarray:
    shape = len(volumes), len(volumes[0]), *volumes[0][0].plane.shape
    return allocate(shape, dtype, "The series")


def _stored(volumes: Volumes) -> np.ndarray:
    places: dict[Pixels, dict[int, list]] = defaultdict(lambda: defaultdict(list))
    for channel, frames in enumerate(volumes):
        for height, frame in enumerate(frames):
            places[frame.file.pixels][frame.place].append((channel, height, frame))
    stored = _empty(volumes, np.result_type(*{pixels.dtype.newbyteorder("=") for pixels in places}))
    done, total = 0, sum(map(len, places.values()))
    for pixels, wanted in places.items():
        for index, picture in read_frames(pixels, wanted):
            report_progress(done / total, "Reading DICOM images")
            done += 1
            for channel, height, frame in wanted[index]:
                stored[channel, height] = cut(picture, frame)
    return stored


def _scales(volumes: Volumes, philips: bool) -> tuple[np.ndarray, np.ndarray]:
    table = np.array(
        [[(f.slope, f.intercept, f.philips_slope or 1) for f in frames] for frames in volumes]
    )
    slopes, intercepts, scale_slopes = np.moveaxis(table, -1, 0)
    divisors = slopes * scale_slopes if philips else 1
    return slopes / divisors, intercepts / divisors


def _magnitudes(channels: Sequence[Channel], philips: bool) -> np.ndarray:
    values = _empty([channel.frames for channel in channels], np.dtype(np.float32))
    for index, channel in enumerate(tracked(channels)):
        parts = [frames for frames in (channel.frames, channel.imaginary) if frames]
        slopes, intercepts = (scale[..., None, None] for scale in _scales(parts, philips))
        stored = _stored(parts)
        values[index] = np.hypot.reduce(stored * slopes + intercepts)
    return values
