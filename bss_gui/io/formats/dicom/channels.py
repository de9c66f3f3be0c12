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
from bss_gui.io.channels.axis import value_of, varied_parameters
from bss_gui.io.channels.labelling import names_of
from bss_gui.io.channels.roles import COMPUTED_MAGNITUDE, component_of
from bss_gui.io.formats.dicom import order
from bss_gui.io.formats.dicom.frames import Frame
from bss_gui.io.formats.dicom.grid import by_slice, file_name
from bss_gui.io.formats.dicom.series import Series

_COPY_ADVICE = "Copy the whole series again."
_ARTERIAL_SPIN_LABELLING = re.compile(r"ASL(?![a-z])", re.IGNORECASE)
# The slices of one volume may differ by this much through the scanner's rounding.
_ECHO_TOLERANCE_MS = 0.05
_DIRECTION_TOLERANCE = 0.05  # The distance between two unit vectors, which is about 3°.


@dataclass(frozen=True, eq=False)
class Channel:
    """The frames of one volume, such as one echo or one time point."""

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
    first_frames = [channel.frames[0] for channel in channels]
    if order.only_instances_differ(first_frames):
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

    first_slice = order.timed_parameters([channel.frames[0] for channel in channels])
    records = []
    for first, channel in zip(first_slice, channels, strict=True):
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
    if len(slices) > 1 and order.only_instances_differ(slices[0]):
        _check_instances(series, slices)
    channels = list(zip(*slices, strict=True))
    is_multi_echo = "echo_time" in varied_parameters(order.timed_parameters(slices[0]))
    for channel in channels:
        _check_same_parameters(channel, is_multi_echo)
    return [channels[index] for index in order.channel_order(slices[0])]


def check_counts(series: Series, slices: list[list[Frame]]) -> None:
    """Raise BssError unless every slice position has the same number of frames."""
    fullest, incomplete = max(slices, key=len), min(slices, key=len)
    if len(incomplete) == len(fullest):
        return
    position = slices.index(incomplete) + 1
    location = f"slice {position} of {len(slices)} (that of {file_name(incomplete[0])})"
    raise BssError(
        f"Series {series.key} is incomplete: {location} has {len(incomplete)} of {len(fullest)} "
        f"images{_describe_missing(series, fullest, incomplete)}. {_COPY_ADVICE} If the slices "
        "were moved during the scan, resample them first."
    )


def _describe_missing(series: Series, fullest: list[Frame], incomplete: list[Frame]) -> str:
    """The end of an error message that names the images which the `incomplete` slice lacks."""

    def identity(frame: Frame) -> tuple:
        # GE's run number is left out, since it counts images and so differs between slices.
        return frame.parameters, frame.counters._replace(run=0)

    details = []
    named_frames = list(zip(names_of(order.timed_parameters(fullest)), fullest, strict=True))
    # The first key that accounts for exactly the number of missing images is used to name them.
    for identify in (identity, lambda frame: frame.trigger, lambda frame: frame.clock):
        missing_keys = Counter(map(identify, fullest)) - Counter(map(identify, incomplete))
        names = [name for name, frame in named_frames if identify(frame) in missing_keys]
        if len(names) == len(fullest) - len(incomplete):
            details.append(truncated_list(names))
            break
    if instances := _missing_numbers(series.instances):
        details.append(f"instance number {truncated_list(instances)}")
    return f". Missing: {'; '.join(details)}" if details else ""


def _check_instances(series: Series, slices: list[list[Frame]]) -> None:
    """Refuse to match frames by instance number unless all slices have the same increments."""
    # These are the consecutive volumes that nothing but the instance number tells apart.
    indistinct = [
        i for i, pair in enumerate(pairwise(slices[0])) if order.only_instances_differ(pair)
    ]
    numbers = np.array([[(f.file.instance or 0, f.number) for f in frames] for frames in slices])
    increments = np.diff(numbers, axis=1).swapaxes(0, 1)[indistinct]
    steps = [set(map(tuple, column)) for column in increments.tolist()]
    # Slices may be acquired in groups (Philips' packages) of two sizes, which gives two step sizes.
    is_regular = all(len(step_sizes) <= 2 and (0, 0) not in step_sizes for step_sizes in steps)
    first = slices[0][0]
    is_asl = _ARTERIAL_SPIN_LABELLING.search(f"{series.tags.description} {first.image_type}")
    lacks_label_and_control = is_asl and first.parameters.role == "magnitude"
    has_file_per_slice = first.file is not slices[1][0].file
    if not is_regular or (lacks_label_and_control and has_file_per_slice):
        raise BssError(
            f"Nothing in series {series.key} tells which of the {len(slices[0])} images at each "
            "position belong together, so a channel could mix echoes, or label with control. "
            "Export it again with the scanner's private tags kept."
        )


def _check_same_parameters(channel: Sequence[Frame], is_multi_echo: bool) -> None:
    """Check that all slices of a volume have the same scan parameters.

    This detects files missing from different slices, which can leave the counts equal.
    """
    for frame, next_frame in pairwise(channel):
        if frame.parameters != next_frame.parameters and (
            parameter := _differing_parameter(frame, next_frame, is_multi_echo)
        ):
            raise BssError(
                f"The slices of {file_name(frame)} and {file_name(next_frame)} do not have the "
                f"same {parameter}, so images are missing or the slices differ in position. "
                f"{_COPY_ADVICE}"
            )


def _differing_parameter(frame: Frame, other_frame: Frame, is_multi_echo: bool) -> str:
    """The name of a parameter that differs between two frames by more than rounding, or ""."""
    first, second = pair = frame.parameters, other_frame.parameters
    echoes, b_values = (
        [value_of(parameters, kind) for parameters in pair] for kind in ("echo_time", "b_value")
    )
    if is_multi_echo and abs(echoes[0] - echoes[1]) > _ECHO_TOLERANCE_MS:
        return "echoes ({:g} and {:g} ms)".format(*echoes)
    if (first.role, first.contrast) != (second.role, second.contrast):
        return "image type"
    direction_differs = (
        first.direction
        and second.direction
        and math.dist(first.direction, second.direction) > _DIRECTION_TOLERANCE
    )
    same_b_value = math.isclose(*b_values, rel_tol=0.05, abs_tol=5)
    return "diffusion gradients" if direction_differs or not same_b_value else ""


def _check_numbering(series: Series, channels: Sequence[Channel], notes: list[str]) -> None:
    """Look for gaps in the numbering, the only sign that a whole volume is missing."""
    first_frames = [channel.frames[0] for channel in channels]
    time_points = {int(frame.counters.time_point) for frame in first_frames}
    has_file_per_volume = all(frame.file is first_frames[0].file for frame in channels[0].frames)
    if has_file_per_volume and (gaps := _missing_numbers(series.instances)):
        message = f"Series {series.key} lacks instance number {truncated_list(gaps)}."
        # Many gaps suggest a deliberate selection, and a few suggest lost files.
        if len(gaps) <= max(1, len(series.instances) // 10):
            raise BssError(f"{message} A file is missing. {_COPY_ADVICE}")
        notes.append(message)
    elif gaps := _missing_numbers(time_points):
        notes.append(f"Series {series.key} lacks time point {truncated_list(gaps)}.")
    elif len(channels) < (planned := series.tags.time_points):
        notes.append(f"Series {series.key} has {len(channels)} of its {planned} time points.")


def _missing_numbers(numbers: Iterable[int]) -> list[int]:
    """The numbers missing from an evenly spaced sequence.

    A gap as long as the whole sequence is taken as a restart of the numbering, and is ignored.
    """
    present = sorted(set(numbers))
    step = min((high - low for low, high in pairwise(present)), default=1)
    jumps = [range(low + step, high, step) for low, high in pairwise(present)]
    return [number for jump in jumps if len(jump) < len(present) for number in jump]
