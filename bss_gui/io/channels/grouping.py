"""Groups the scans that form one measurement, such as one series per inversion time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from bss_gui.core.acquisition import ScanParameters
from bss_gui.io.channels.axis import axis_of, has_similar_settings, varied


class Step(NamedTuple):
    """A DICOM series or a file, which may be one step of a longer measurement."""

    protocol: Hashable  # The patient, sequence and grid, which all steps of a measurement share.
    description: str
    channels: Sequence[ScanParameters]  # Their times are on one clock for all steps.


def measurements(steps: Sequence[Step]) -> list[list[int]]:
    """The indices of each group of two or more steps that belong together."""
    candidates = [
        i for i, step in enumerate(steps) if len(step.channels) == 1 or len(_shells(step)) == 1
    ]
    groups = []
    for group in _group_by(candidates, lambda i: steps[i].protocol):
        group = _without_reference_scans(group, steps)
        if _form_one_measurement([steps[i] for i in group]):
            groups.append(group)
            continue
        # The group may mix a measurement with other scans, so it is split by description.
        same_description = _group_by(
            group, lambda i: "".join(filter(str.isalpha, steps[i].description))
        )
        groups += [
            part for part in same_description if _form_one_measurement([steps[i] for i in part])
        ]
    return groups


def _without_reference_scans(group: list[int], steps: Sequence[Step]) -> list[int]:
    """Leave out the few scans of a time series that have other settings than the rest.

    Dynamic protocols often start with a proton-density or T1-mapping scan of the same sequence.
    """
    if varied([channel for index in group for channel in steps[index].channels]):
        return group
    usual = steps[group[len(group) // 2]].channels[0]
    return [index for index in group if has_similar_settings(steps[index].channels[0], usual)]


def _group_by(indices: Sequence[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    """The groups of two or more indices that have the same key."""
    groups = defaultdict(list)
    for index in indices:
        groups[key(index)].append(index)
    return [group for group in groups.values() if len(group) > 1]


def _shells(step: Step) -> set[float]:
    """The distinct non-zero b-values of a step."""
    return {channel.b_value for channel in step.channels if channel.b_value}


def _form_one_measurement(steps: Sequence[Step]) -> bool:
    shells = [shell for step in steps if len(step.channels) > 1 for shell in _shells(step)]
    if len(set(shells)) < len(shells):  # A repeated shell indicates two complete diffusion scans.
        return False
    channels = [channel for step in steps for channel in step.channels]
    axis = axis_of(channels)
    if varied(channels):
        return axis is not None
    is_timed_mri = axis is not None and bool(channels[0].repetition_time)
    return is_timed_mri or len({step.description for step in steps}) == 1
