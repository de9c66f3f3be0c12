"""Arranging the frames of one series as channels × slices, and finding what is missing."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bss_gui.core import limits
from bss_gui.core.errors import BssError
from bss_gui.core.words import first_few
from bss_gui.io.channels.axis import value_of, varied
from bss_gui.io.channels.naming import names_of
from bss_gui.io.channels.roles import COMPUTED_MAGNITUDE, component_of
from bss_gui.io.formats.dicom import order
from bss_gui.io.formats.dicom.frames import Frame
from bss_gui.io.formats.dicom.grid import by_slice, file_name
from bss_gui.io.formats.dicom.series import Series

_COPY_AGAIN = "Copy the whole series again."
_SPIN_LABELLING = re.compile(r"ASL(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Channel:
    frames: Sequence[Frame]  # One for each slice.
    imaginary: Sequence[Frame] = ()  # If given, the channel is the magnitude of the two.


def channels_of(series: Series, component: str, notes: list[str]) -> list[Channel]:
    """The channels in order. What the user should know about them is added to `notes`."""
    if component in (*series.stored_components, "all"):
        channels = [Channel(frames) for frames in _arranged(series, component)]
    else:
        real, imaginary = _arranged(series, "real"), _arranged(series, "imaginary")
        if len(real) != len(imaginary):
            raise BssError(
                f"Series {series.key} has {len(real)} real and {len(imaginary)} imaginary "
                f"volumes. {_COPY_AGAIN}"
            )
        channels = [Channel(*pair) for pair in zip(real, imaginary, strict=True)]
        notes.append(COMPUTED_MAGNITUDE)
    firsts = [channel.frames[0] for channel in channels]
    if order.only_instances_differ(firsts):
        notes.append(
            "No tag tells apart the images at one position, so the channels follow their "
            "instance numbers."
        )
    _check_numbering(series, channels, notes)
    return channels


def _arranged(series: Series, component: str) -> list[tuple[Frame, ...]]:
    frames = [f for f in series.frames if component in (component_of(f.parameters.role), "all")]
    slices = by_slice(frames)
    limits.check_count(max(map(len, slices)), limits.MAX_CHANNELS, "images at one position")
    slices = order.volumes_of(slices)
    check_counts(series, slices)
    if slices[1:] and order.only_instances_differ(slices[0]):
        _check_instances(series, slices)
    channels = list(zip(*slices, strict=True))
    has_echoes = "echo_time" in varied(order.timed(slices[0]))
    for channel in channels:
        _check_alike(channel, has_echoes)
    return [channels[index] for index in order.in_order(slices[0])]


def check_counts(series: Series, slices: list[list[Frame]]) -> None:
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
        return frame.parameters, frame.counters[:-1]

    clues = []
    for identify in (identity, lambda frame: frame.trigger, lambda frame: frame.clock):
        lacking = Counter(map(identify, full)) - Counter(map(identify, short))
        names = [
            n
            for n, f in zip(names_of(order.timed(full)), full, strict=True)
            if identify(f) in lacking
        ]
        if len(names) == len(full) - len(short):
            clues.append(first_few(names))
            break
    if instances := _gaps(series.instances):
        clues.append(f"instance number {first_few(instances)}")
    return f". Missing: {'; '.join(clues)}" if clues else ""


def _check_instances(series: Series, slices: list[list[Frame]]) -> None:
    """Instance numbers alone can match slices only if they count alike in each."""
    twins = [i for i, pair in enumerate(pairwise(slices[0])) if order.only_instances_differ(pair)]
    numbers = np.array([[(f.file.instance or 0, f.place) for f in frames] for frames in slices])
    steps = [
        set(map(tuple, column))
        for column in np.diff(numbers, axis=1).swapaxes(0, 1)[twins].tolist()
    ]
    # A scan in packages of slices may have two sizes of package, and a step for each.
    is_even = all(len(found) <= 2 and (0, 0) not in found for found in steps)
    is_labelled = _SPIN_LABELLING.search(f"{series.tags.description} {slices[0][0].image_type}")
    in_own_files = slices[0][0].file is not slices[1][0].file
    if not is_even or (
        is_labelled and in_own_files and slices[0][0].parameters.role == "magnitude"
    ):
        raise BssError(
            f"Nothing in series {series.key} tells which of the {len(slices[0])} images at each "
            "position belong together, so a channel could mix echoes, or label with control. "
            "Export it again with the scanner's private tags kept."
        )


def _check_alike(channel: Sequence[Frame], has_echoes: bool) -> None:
    """Two files missing from different slices leave the counts equal."""
    for one, other in pairwise(channel):
        if one.parameters != other.parameters and (what := _difference(one, other, has_echoes)):
            raise BssError(
                f"The slices of {file_name(one)} and {file_name(other)} do not have the same "
                f"{what}, so images are missing or the slices differ in position. {_COPY_AGAIN}"
            )


def _difference(one: Frame, other: Frame, has_echoes: bool) -> str:
    first, second = pair = one.parameters, other.parameters
    echoes, b_values = (
        [value_of(each, kind) for each in pair] for kind in ("echo_time", "b_value")
    )
    if has_echoes and abs(echoes[0] - echoes[1]) > 0.05:
        return "echoes ({:g} and {:g} ms)".format(*echoes)
    if (first.role, first.contrast) != (second.role, second.contrast):
        return "kinds of image"
    turned = (
        first.direction and second.direction and math.dist(first.direction, second.direction) > 0.05
    )
    same_b = math.isclose(*b_values, rel_tol=0.05, abs_tol=5)
    return "diffusion gradients" if turned or not same_b else ""


def _check_numbering(series: Series, channels: Sequence[Channel], notes: list[str]) -> None:
    """Where a file is a whole channel, only the numbering shows that it is gone."""
    firsts = [channel.frames[0] for channel in channels]
    time_points = {int(frame.counters.time_point) for frame in firsts}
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
