"""Arranging the frames of one series as channels × slices, and finding what is missing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bss_gui.core import limits
from bss_gui.core.errors import BssError
from bss_gui.core.words import first_few
from bss_gui.io.formats.dicom import order
from bss_gui.io.formats.dicom.frames import Frame
from bss_gui.io.formats.dicom.grid import by_slice, file_name
from bss_gui.io.formats.dicom.series import Series

_COPY_AGAIN = "Copy the whole series again."


@dataclass(frozen=True, eq=False)
class Channel:
    frames: Sequence[Frame]  # One for each slice.
    imaginary: Sequence[Frame] = ()  # If given, the channel is the magnitude of the two.


def channels_of(series: Series, component: str, notes: list[str]) -> list[Channel]:
    """The channels in order. What the user should know about them is added to `notes`."""
    if component in series.stored_components:
        channels = [Channel(frames) for frames in _arranged(series, component)]
    else:
        real, imaginary = _arranged(series, "real"), _arranged(series, "imaginary")
        if len(real) != len(imaginary):
            raise BssError(
                f"Series {series.key} has {len(real)} real and {len(imaginary)} imaginary "
                f"volumes. {_COPY_AGAIN}"
            )
        channels = [Channel(*pair) for pair in zip(real, imaginary, strict=True)]
        notes.append("The magnitude was computed from the real and imaginary images.")
    firsts = [channel.frames[0] for channel in channels]
    if order.only_instances_differ(firsts):
        notes.append(
            "No tag tells apart the images at one position, so the channels follow their "
            "instance numbers."
        )
    _check_numbering(series, channels, notes)
    return channels


def _arranged(series: Series, component: str) -> list[tuple[Frame, ...]]:
    slices = by_slice([frame for frame in series.frames if frame.kind.component == component])
    limits.check_count(max(map(len, slices)), limits.MAX_CHANNELS, "images at one position")
    slices = [[frames[index] for index in order.in_order(frames)] for frames in slices]
    _check_counts(series, slices)
    channels = list(zip(*slices, strict=True))
    if "echo_time" in order.varying(series.frames):
        for channel in channels:
            _check_one_echo(channel)
    return channels


def _check_counts(series: Series, slices: list[list[Frame]]) -> None:
    full, short = max(slices, key=len), min(slices, key=len)
    if len(short) == len(full):
        return
    where = f"slice {slices.index(short) + 1} of {len(slices)} (that of {file_name(short[0])})"
    raise BssError(
        f"Series {series.key} is incomplete: {where} has {len(short)} of {len(full)} images"
        f"{_what_is_missing(series, full, short)}. {_COPY_AGAIN} If the slices were moved "
        "during the scan, resample them first."
    )


def _what_is_missing(series: Series, full: list[Frame], short: list[Frame]) -> str:
    def identity(frame: Frame) -> tuple:
        return frame.contrast, frame.kind.dixon, frame.gradient, frame.counters

    clues = []
    for identify in (identity, lambda frame: frame.trigger, lambda frame: frame.clock):
        lacking = Counter(map(identify, full)) - Counter(map(identify, short))
        names = [
            n for n, f in zip(order.names_of(full), full, strict=True) if identify(f) in lacking
        ]
        if len(names) == len(full) - len(short):
            clues.append(first_few(names))
            break
    if instances := _gaps(series.instances):
        clues.append(f"instance number {first_few(instances)}")
    return f". Missing: {'; '.join(clues)}" if clues else ""


def _check_one_echo(channel: Sequence[Frame]) -> None:
    """Two files missing from different slices leave the counts equal."""
    for one, other in pairwise(channel):
        if abs(one.contrast.echo_time - other.contrast.echo_time) > 0.05:
            raise BssError(
                f"The slices of {file_name(one)} and {file_name(other)} do not have the same "
                f"echoes ({one.contrast.echo_time:g} and {other.contrast.echo_time:g} ms), so "
                f"images are missing or the slices differ in position. {_COPY_AGAIN}"
            )


def _check_numbering(series: Series, channels: Sequence[Channel], notes: list[str]) -> None:
    """Where a file is a whole channel, only the numbering shows that it is gone."""
    firsts = [channel.frames[0] for channel in channels]
    time_points = {int(frame.counters[0]) for frame in firsts}
    file_is_channel = all(frame.file is firsts[0].file for frame in channels[0].frames)
    if file_is_channel and (gaps := _gaps(series.instances)):
        finding = f"Series {series.key} lacks instance number {first_few(gaps)}."
        # Many gaps are a selection that someone made; a few are an accident.
        if len(gaps) <= max(1, len(series.instances) // 10):
            raise BssError(f"{finding} A file is missing. {_COPY_AGAIN}")
        notes.append(finding)
    elif gaps := _gaps(time_points):
        notes.append(f"Series {series.key} lacks time point {first_few(gaps)}.")
    elif len(channels) < (planned := series.tags.time_points):
        notes.append(f"Series {series.key} has {len(channels)} of its {planned} time points.")


def _gaps(numbers: Iterable[int]) -> list[int]:
    """What is missing from an even count. A long jump starts a new count, and is no gap."""
    present = sorted(set(numbers))
    step = min((high - low for low, high in pairwise(present)), default=1)
    jumps = [range(low + step, high, step) for low, high in pairwise(present)]
    return [number for jump in jumps if len(jump) < len(present) for number in jump]
