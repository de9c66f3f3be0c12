"""Reading the pixels of sorted DICOM frames into one array, with their scale factors."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.layout import Block
from bss_gui.core.progress import report_progress, tracked
from bss_gui.io.formats.dicom.channels import Channel
from bss_gui.io.formats.dicom.frames import Frame, frames_of
from bss_gui.io.formats.dicom.grid import check_position
from bss_gui.io.formats.dicom.mosaic import crop_tile
from bss_gui.io.formats.dicom.pixels import Pixels, locate, read_frames
from bss_gui.io.formats.dicom.study import study_header
from bss_gui.io.formats.dicom.tags import read_header
from bss_gui.io.streams import allocate

THUMBNAIL_SIZE = 128

Volumes = Sequence[Sequence[Frame]]


def read_channels(
    channels: Sequence[Channel], notes: list[str]
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """Return the stored values (channels, slices, rows, columns), slopes and intercepts.

    The slopes and intercepts are (channels, slices), or None if they would change nothing. Remarks
    on the scaling are appended to `notes`.
    """
    volumes = [channel.frames for channel in channels]
    frames = [frame for channel in channels for frame in (*channel.frames, *channel.imaginary)]
    use_philips_scale = all(frame.philips_slope for frame in frames)
    if use_philips_scale:
        notes.append(
            "Philips' floating-point scale was used, which is comparable between series: "
            "(stored × rescale slope + intercept) / (rescale slope × scale slope)."
        )
    elif len({(frame.slope, frame.intercept) for frame in frames}) > 1:
        notes.append("The rescale slope differs between images, and each image's own was used.")
    if any(channel.imaginary for channel in channels):
        return _magnitudes(channels, use_philips_scale), None, None
    slopes, intercepts = _scale_factors(volumes, use_philips_scale)
    stored = _read_stored(volumes)
    return stored, slopes if (slopes != 1).any() else None, intercepts if intercepts.any() else None


def blocks_of(channel: Channel) -> tuple[Block, ...]:
    """The file, frame and tile of each slice of a channel."""
    return tuple(
        Block(frame.file.pixels.path, frame.number, frame.tile, is_imaginary)
        for frames, is_imaginary in ((channel.frames, False), (channel.imaginary, True))
        for frame in frames
    )


def read_blocks(
    blocks: Sequence[Sequence[Block]], template: Dataset
) -> tuple[np.ndarray, dict[str, Any]]:
    """Read again the frames that `blocks_of` listed, without sorting them, to reopen a project.

    `template` is the dataset as the project describes it, which gives the grid and the position.

    Returns the stored values (channels, slices, rows, columns) and the `Origin.header`.
    """
    frames = _frames_by_file(list(dict.fromkeys(b.file for channel in blocks for b in channel)))

    def frame_at(block: Block) -> Frame:
        frame = frames[block.file][block.position]
        if block.tile is None:
            return frame
        plane = frame.plane._replace(shape=(template.grid[1], template.grid[2]))
        return frame._replace(tile=block.tile, plane=plane)

    channels = [
        Channel(
            [frame_at(block) for block in channel if not block.is_imaginary],
            [frame_at(block) for block in channel if block.is_imaginary],
        )
        for channel in blocks
    ]
    first = channels[0].frames[0]
    check_position(first, template)
    header = study_header(first, [in_file[0].file for in_file in frames.values()])
    return read_channels(channels, notes=[])[0], header


def read_study_header(files: Sequence[Path], data: Dataset) -> dict[str, Any]:
    """Read the patient and study attributes that a DICOM export copies, as an `Origin.header`.

    The first file must contain the dataset's first slice.
    """
    frames = list(_frames_by_file(files).values())
    first = frames[0][0]
    if len(frames[0]) == 1:  # The frames of a multi-frame file may be in any order.
        check_position(first, data)
    return study_header(first, [in_file[0].file for in_file in frames])


def _frames_by_file(files: Sequence[Path]) -> dict[Path, list[Frame]]:
    frames = {}
    for done, path in enumerate(files):
        report = partial(report_progress, done / len(files), "Reading DICOM headers")
        with warnings.catch_warnings(action="ignore"):  # pydicom warns of harmless deviations.
            header = read_header(path, report)
        if header is None:
            raise BssError(f"{path.name} is no longer a DICOM file. Copy it from its source again.")
        frames[path] = list(frames_of(header, locate(path, header)))
    return frames


def thumbnail(frame: Frame) -> np.ndarray | None:
    """A small preview image with square pixels, or None if the file is damaged."""
    try:
        image = _read_stored([[frame]])[0, 0]
    except BssError:
        return None
    extent = np.multiply(image.shape, frame.plane.spacing or 1)
    counts = np.ceil(extent / extent.max() * THUMBNAIL_SIZE).astype(int)
    indices = [np.arange(n) * size // n for n, size in zip(counts, image.shape, strict=True)]
    return image[np.ix_(*indices)].astype(np.float32)


def _allocate(volumes: Volumes, dtype: np.dtype) -> np.ndarray:
    shape = len(volumes), len(volumes[0]), *volumes[0][0].plane.shape
    return allocate(shape, dtype, "The series")


def _read_stored(volumes: Volumes) -> np.ndarray:
    """Read the frames of each volume. Each file is opened once, and each frame decoded once."""
    # For each file and frame index, these are the (channel, slice, frame) that it fills.
    targets: dict[Pixels, dict[int, list]] = defaultdict(lambda: defaultdict(list))
    for channel, frames in enumerate(volumes):
        for slice_index, frame in enumerate(frames):
            targets[frame.file.pixels][frame.number].append((channel, slice_index, frame))
    stored = _allocate(
        volumes, np.result_type(*{pixels.dtype.newbyteorder("=") for pixels in targets})
    )
    done, total = 0, sum(map(len, targets.values()))
    for pixels, wanted in targets.items():
        for index, image in read_frames(pixels, wanted):
            report_progress(done / total, "Reading DICOM images")
            done += 1
            for channel, slice_index, frame in wanted[index]:
                stored[channel, slice_index] = crop_tile(image, frame)
    return stored


def _scale_factors(volumes: Volumes, use_philips_scale: bool) -> tuple[np.ndarray, np.ndarray]:
    """Slopes and intercepts (volumes, slices), to floating-point values if `use_philips_scale`."""
    table = np.array(
        [[(f.slope, f.intercept, f.philips_slope or 1) for f in frames] for frames in volumes]
    )
    slopes, intercepts, scale_slopes = np.moveaxis(table, -1, 0)
    divisors = slopes * scale_slopes if use_philips_scale else 1
    return slopes / divisors, intercepts / divisors


def _magnitudes(channels: Sequence[Channel], use_philips_scale: bool) -> np.ndarray:
    """Compute float32 magnitudes from the rescaled real and imaginary frames."""
    values = _allocate([channel.frames for channel in channels], np.dtype(np.float32))
    for index, channel in enumerate(tracked(channels)):
        parts = [frames for frames in (channel.frames, channel.imaginary) if frames]
        slopes, intercepts = (
            scale[..., None, None] for scale in _scale_factors(parts, use_philips_scale)
        )
        stored = _read_stored(parts)
        values[index] = np.hypot.reduce(stored * slopes + intercepts)
    return values
