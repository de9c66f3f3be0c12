"""Arranging the frames of one series as channels × slices, and detecting missing images."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bss_gui.core import limits
from bss_gui.core.acquisition import Acquisition, ScanParameters
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import truncated_list
from bss_gui.io.channels.axis import value_of, varied
from bss_gui.io.channels.labelling import names_of
from bss_gui.io.channels.roles import COMPUTED_MAGNITUDE, component_of
from bss_gui.io.formats.dicom import order
from bss_gui.io.formats.dicom.frames import Frame
from bss_gui.io.formats.dicom.grid import by_slice, file_name
from bss_gui.io.formats.dicom.series import Series

_COPY_ADVICE = "Copy the whole series again."
_SPIN_LABELLING = re.compile(r"ASL(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Channel:
    frames: Sequence[Frame]  # One for each slice.
    # If given, `frames` is the real part, and the channel is the magnitude.
    imaginary: Sequence[Frame] = ()


def channels_of(series: Series, component: str, notes: list[str]) -> list[Channel]:
    """The series' channels of this component, in order. Remarks are appended to `notes`."""
    if component in (*series.stored_components, "all"):
        channels = [Channel(frames) for frames in _sorted_volumes(series, component)]
    else:
        real, imaginary = _sorted_volumes(series, "real"), _sorted_volumes(series, "imaginary")
        if len(real) != len(imaginary):
            raise BssError(
                f"Series {series.key} has {len(real)} real and {len(imaginary)} imaginary "
                f"volumes. {_COPY_ADVICE}"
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


def acquisition_of(channels: Sequence[Channel]) -> Acquisition:
    """The parameters of each channel, including those that differ between its slices."""

    def with_trigger(parameters: ScanParameters, frame: Frame) -> ScanParameters:
        if frame.trigger is None:
            return parameters
        return replace(parameters, trigger_time=round(1000 * frame.trigger, 3))

    firsts, records = order.timed_parameters([channel.frames[0] for channel in channels]), []
    for first, channel in zip(firsts, channels, strict=True):
        slices = [with_trigger(frame.parameters, frame) for frame in channel.frames]
        record = with_trigger(first, channel.frames[0]).with_slices(slices)
        records.append(replace(record, role="magnitude") if channel.imaginary else record)
    return Acquisition(tuple(records))


def _sorted_volumes(series: Series, component: str) -> list[tuple[Frame, ...]]:
    """The frames of each volume of a component, after checking that the volumes are complete."""
    frames = [f for f in series.frames if component in (component_of(f.parameters.role), "all")]
    slices = by_slice(frames)
    limits.check_count(max(map(len, slices)), limits.MAX_CHANNELS, "images at one position")
    slices = order.match_volumes(slices)
    check_counts(series, slices)
    if slices[1:] and order.only_instances_differ(slices[0]):
        _check_instances(series, slices)
    channels = list(zip(*slices, strict=True))
    has_echoes = "echo_time" in varied(order.timed_parameters(slices[0]))
    for channel in channels:
        _check_same_parameters(channel, has_echoes)
    return [channels[index] for index in order.channel_order(slices[0])]


def check_counts(series: Series, slices: list[list[Frame]]) -> None:
    """Raise BssError unless every slice position has the same number of frames."""
    full, short = max(slices, key=len), min(slices, key=len)
    if len(short) == len(full):
        return
    where = f"slice {slices.index(short) + 1} of {len(slices)} (that of {file_name(short[0])})"
    raise BssError(
        f"Series {series.key} is incomplete: {where} has {len(short)} of {len(full)} images"
        f"{_describe_missing(series, full, short)}. {_COPY_ADVICE} If the slices were moved "
        "during the scan, resample them first."
    )


def _describe_missing(series: Series, full: list[Frame], short: list[Frame]) -> str:
    """The end of an error message that names the images which the `short` slice lacks."""

    def identity(frame: Frame) -> tuple:
        return frame.parameters, frame.counters[:-1]

    details = []
    for identify in (identity, lambda frame: frame.trigger, lambda frame: frame.clock):
        lacking = Counter(map(identify, full)) - Counter(map(identify, short))
        names = [
            n
            for n, f in zip(names_of(order.timed_parameters(full)), full, strict=True)
            if identify(f) in lacking
        ]
        if len(names) == len(full) - len(short):
            details.append(truncated_list(names))
            break
    if instances := _gaps(series.instances):
        details.append(f"instance number {truncated_list(instances)}")
    return f". Missing: {'; '.join(details)}" if details else ""


def _check_instances(series: Series, slices: list[list[Frame]]) -> None:
    """Refuse to match frames by instance number unless the numbers step alike in every slice."""
    indistinct = [
        i for i, pair in enumerate(pairwise(slices[0])) if order.only_instances_differ(pair)
    ]
    numbers = np.array([[(f.file.instance or 0, f.number) for f in frames] for frames in slices])
    steps = [
        set(map(tuple, column))
        for column in np.diff(numbers, axis=1).swapaxes(0, 1)[indistinct].tolist()
    ]
    # Slices that are acquired in packages may have two package sizes, and so two step sizes.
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


def _check_same_parameters(channel: Sequence[Frame], has_echoes: bool) -> None:
    """Check that all slices of a volume have the same scan parameters.

    This detects files missing from different slices, which can leave the counts equal.
    """
    for one, other in pairwise(channel):
        if one.parameters != other.parameters and (what := _difference(one, other, has_echoes)):
            raise BssError(
                f"The slices of {file_name(one)} and {file_name(other)} do not have the same "
                f"{what}, so images are missing or the slices differ in position. {_COPY_ADVICE}"
            )


def _difference(one: Frame, other: Frame, has_echoes: bool) -> str:
    """The name of a parameter that differs between two frames by more than rounding, or ""."""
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
    """Look for gaps in the numbering, the only sign that a whole volume is missing."""
    firsts = [channel.frames[0] for channel in channels]
    time_points = {int(frame.counters.time_point) for frame in firsts}
    file_is_channel = all(frame.file is firsts[0].file for frame in channels[0].frames)
    if file_is_channel and (gaps := _gaps(series.instances)):
        finding = f"Series {series.key} lacks instance number {truncated_list(gaps)}."
        # Many gaps suggest a deliberate selection, and a few suggest lost files.
        if len(gaps) <= max(1, len(series.instances) // 10):
            raise BssError(f"{finding} A file is missing. {_COPY_ADVICE}")
        notes.append(finding)
    elif gaps := _gaps(time_points):
        notes.append(f"Series {series.key} lacks time point {truncated_list(gaps)}.")
    elif len(channels) < (planned := series.tags.time_points):
        notes.append(f"Series {series.key} has {len(channels)} of its {planned} time points.")


def _gaps(numbers: Iterable[int]) -> list[int]:
    """The numbers missing from an evenly spaced sequence. A long jump starts a new sequence."""
    present = sorted(set(numbers))
    step = min((high - low for low, high in pairwise(present)), default=1)
    jumps = [range(low + step, high, step) for low, high in pairwise(present)]
    return [number for jump in jumps if len(jump) < len(present) for number in jump]
