"""Assembling volumes from one file per plane, as microscopes save them.

The slice, time point and channel are taken from names such as `cells_t002_z003_ch01.tif`.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted
from bss_gui.core.load_options import Choice, LoadOptions
from bss_gui.io.channels.file_words import names_from_files
from bss_gui.io.discovery.finding import natural_key
from bss_gui.io.discovery.reading import with_choice
from bss_gui.io.formats.registry import split_name


def _numbered_pattern(words: str) -> re.Pattern[str]:
    """A pattern for one of the words followed by a number, as in z003 or Slice_3."""
    return re.compile(rf"(?:(?<![a-zA-Z])|(?<=[a-z])(?=[A-Z]))(?i:{words})[_ =-]?(\d+)")


_SLICE = _numbered_pattern("z|zstep|slice|sl|plane")
_TIME = _numbered_pattern("t|tp|time|timepoint|frame")
_CHANNEL = _numbered_pattern("c|ch|channel|w")
# Micro-Manager 1 and Harmony number the slices in their own ways. Each entry is a pattern for such
# names, and the replacement that rewrites them with _t and _z.
_VENDOR_NAMES = (
    (re.compile(r"^img_(\d{9})_(.+)_(\d{3})$"), r"\2_t\1_z\3"),
    (re.compile(r"^(r\d+c\d+f\d+)p(\d+)-(ch\d+)sk(\d+)"), r"\1_\3_t\4_z\2_"),
)
# For such files, the `channel_axis` option says which of these become the dataset's channels.
_TIMES, _CHANNELS, _BOTH = range(3)
_NO_NUMBER = -1


@dataclass(frozen=True)
class Planes:
    """The files in the order in which they are stacked, and the channels that they form."""

    files: list[Path]  # All the planes of the first channel, then of the second, and so on.
    names: list[str]  # One for each channel.
    choice: Choice | None


def planes_of(files: Sequence[Path], options: LoadOptions) -> Planes | None:
    """Group the files into channels, or return None if their names do not number planes.

    If there are both time points and channels, `options.channel_axis` says which of them become the
    dataset's channels, and the others are stacked as further slices.
    """
    stems = {file: _stem(file) for file in files}
    slices, times = (
        {file: _number_in(pattern, stems[file]) for file in files} for pattern in (_SLICE, _TIME)
    )
    volumes = {file: (file.parent, _SLICE.sub("", stems[file])) for file in files}
    has_slices = len(set(slices.values())) > 1 and 1 < len(set(volumes.values())) < len(files)
    channel_numbers = {_number_in(_CHANNEL, stem) for stem in stems.values()}
    # Names with only t1 and t2 may be MRI contrasts rather than time points.
    if not has_slices and (
        len(set(times.values())) < 3 or len(channel_numbers) < 2 or _NO_NUMBER in channel_numbers
    ):
        return None
    channels = {file: (folder, _TIME.sub("", stem)) for file, (folder, stem) in volumes.items()}
    time_points = {file: (Path(), f"t{times[file]}") for file in files}
    groupings = {_TIMES: time_points, _CHANNELS: channels, _BOTH: volumes}
    counts = {axis: len(set(keys.values())) for axis, keys in groupings.items()}
    axis, choice = _BOTH, None
    # Times and channels are independent axes if more than half of their combinations exist.
    if min(counts.values()) > 1 and counts[_TIMES] * counts[_CHANNELS] < 2 * counts[_BOTH]:
        axis = options.channel_axis if options.channel_axis in groupings else _CHANNELS
        choice = _choice(counts, axis)
    if not has_slices and choice is None:
        return None
    keys = groupings[axis]
    slice_counts = Counter(keys.values())
    if len(set(slice_counts.values())) > 1:
        incomplete_file = min(files, key=lambda file: slice_counts[keys[file]])
        raise BssError(
            f"The channel that {incomplete_file.name} belongs to has fewer slices than another, so "
            "some of its files are missing. Copy all the files again."
        )

    def sort_key(file: Path) -> tuple:
        return *(natural_key(str(key)) for key in (keys[file], volumes[file])), slices[file]

    ordered = sorted(files, key=sort_key)
    names = [stem for _, stem in dict.fromkeys(keys[file] for file in ordered)]
    return Planes(ordered, names, choice)


def planes_to_volumes(data: Dataset, planes: Planes) -> Dataset:
    """Regroup a dataset with one single-plane channel per file into one channel per volume."""
    if data.n_channels != len(planes.files) or data.grid[:-2] not in ((), (1,)) or data.is_signal:
        return data
    depth = data.n_channels // len(planes.names)
    if depth == 1:
        return with_choice(data, planes.choice) if planes.choice else data
    if layout := data.origin.layout:
        blocks = [block for (block,) in layout.channels]
        grouped = (tuple(blocks[first : first + depth]) for first in range(0, len(blocks), depth))
        layout = replace(layout, channels=tuple(grouped))
    volumes = replace(
        data,
        stored=data.stored.reshape(-1, depth, *data.grid[-2:]),
        affine=None,
        # If the files give no slice spacing, it is taken to equal the pixel width.
        spacing=data.spacing and (data.spacing[-1], *data.spacing)[-3:],
        channel_names=tuple(names_from_files(planes.names)),
        channel_units=data.channel_units[::depth],
        acquisition=data.acquisition.with_channels(range(0, data.n_channels, depth)),
        origin=replace(data.origin, channel_files={}, layout=layout),
    )
    return with_choice(volumes, planes.choice) if planes.choice else volumes


def _stem(file: Path) -> str:
    stem = split_name(file)[0]
    for pattern, replacement in _VENDOR_NAMES:
        stem = pattern.sub(replacement, stem)
    return stem


def _number_in(pattern: re.Pattern[str], stem: str) -> int:
    """The last number in the name that has this prefix, or `_NO_NUMBER`."""
    return int(numbers[-1]) if (numbers := pattern.findall(stem)) else _NO_NUMBER


def _choice(counts: dict[int, int], selected_axis: int) -> Choice:
    labels = {
        _CHANNELS: counted(counts[_CHANNELS], "channel"),
        _TIMES: counted(counts[_TIMES], "time point"),
        _BOTH: f"Each channel at each time ({counts[_BOTH]})",
    }
    question = "Which are the channels to separate? The rest become slices."
    return Choice.among("channel_axis", question, labels, selected_axis)
