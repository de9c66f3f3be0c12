"""Which scans of a session are one measurement, saved as a series or a file for each step."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from bss_gui.core.acquisition import ScanParameters
from bss_gui.io.channels.axis import axis_of, varied


class Step(NamedTuple):
    """A DICOM series or a file, which may be one step of a longer measurement."""

    protocol: Hashable  # What all steps of one measurement share: patient, sequence and grid.
    description: str
    channels: Sequence[ScanParameters]  # Their times are on one clock for all steps.


def measurements(steps: Sequence[Step]) -> list[list[int]]:
    """The indices of each group of two or more steps that belong together."""
    single = [
        i for i, step in enumerate(steps) if len(step.channels) == 1 or len(_shells(step)) == 1
    ]
    found = []
    for group in _grouped(single, lambda i: steps[i].protocol):
        if _belong_together([steps[i] for i in group]):
            found.append(group)
            continue
        # Other scans with the same protocol may hide a measurement.
        alike = _grouped(group, lambda i: "".join(filter(str.isalpha, steps[i].description)))
        found += [part for part in alike if _belong_together([steps[i] for i in part])]
    return found


def _grouped(indices: Sequence[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for index in indices:
        groups[key(index)].append(index)
    return [group for group in groups.values() if len(group) > 1]


def _shells(step: Step) -> set[float]:
    return {channel.b_value for channel in step.channels if channel.b_value}


def _belong_together(steps: Sequence[Step]) -> bool:
    shells = [shell for step in steps if step.channels[1:] for shell in _shells(step)]
    if len(set(shells)) < len(shells):  # Two whole diffusion scans, such as a repeat.
        return False
    channels = [channel for step in steps for channel in step.channels]
    axis = axis_of(channels)
    if varied(channels):
        return axis is not None
    is_timed_mri = axis is not None and bool(channels[0].repetition_time)
    return is_timed_mri or len({step.description for step in steps}) == 1
