"""Groups the scans that form one measurement, such as one series per inversion time."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from bss_gui.core.acquisition import ScanParameters
from bss_gui.io.channels.axis import axis_of, has_similar_settings, varied_parameters


class ScanSummary(NamedTuple):
    """A DICOM series or a file, which may be one part of a longer measurement."""

    protocol: Hashable  # The patient, sequence and grid, which all scans of a measurement share.
    description: str
    channels: Sequence[ScanParameters]  # Their times are on one clock for all scans.


def find_measurements(scans: Sequence[ScanSummary]) -> list[list[int]]:
    """The indices of each group of two or more scans that belong together."""
    # A scan with several volumes is complete in itself, unless it is one diffusion shell.
    candidates = [
        i for i, scan in enumerate(scans) if len(scan.channels) == 1 or len(_shells(scan)) == 1
    ]
    groups = []
    for group in _group_by(candidates, lambda i: scans[i].protocol):
        group = _without_reference_scans(group, scans)
        if _form_one_measurement([scans[i] for i in group]):
            groups.append(group)
            continue
        # The group may mix a measurement with other scans, so it is split by description. Only the
        # letters are compared, since the numbers may be the values of the varied parameter.
        same_description = _group_by(
            group, lambda i: "".join(filter(str.isalpha, scans[i].description))
        )
        groups += [
            part for part in same_description if _form_one_measurement([scans[i] for i in part])
        ]
    return groups


def _without_reference_scans(group: list[int], scans: Sequence[ScanSummary]) -> list[int]:
    """Leave out the few scans of a time series that have other settings than the rest.

    Dynamic protocols often start with a proton-density or T1-mapping scan of the same sequence.
    """
    if varied_parameters([channel for index in group for channel in scans[index].channels]):
        return group
    usual = scans[group[len(group) // 2]].channels[0]
    return [index for index in group if has_similar_settings(scans[index].channels[0], usual)]


def _group_by(indices: Sequence[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    """The groups of two or more indices that have the same key."""
    groups = defaultdict(list)
    for index in indices:
        groups[key(index)].append(index)
    return [group for group in groups.values() if len(group) > 1]


def _shells(scan: ScanSummary) -> set[float]:
    """The distinct non-zero b-values of a scan."""
    return {channel.b_value for channel in scan.channels if channel.b_value}


def _form_one_measurement(scans: Sequence[ScanSummary]) -> bool:
    shells = [shell for scan in scans if len(scan.channels) > 1 for shell in _shells(scan)]
    if len(set(shells)) < len(shells):  # A repeated shell indicates two complete diffusion scans.
        return False
    channels = [channel for scan in scans for channel in scan.channels]
    axis = axis_of(channels)
    if varied_parameters(channels):
        return axis is not None
    # With no varied parameter, the scans are the frames of a dynamic scan if they are MR images
    # (which have a TR) at different times, or if they all have the same description.
    is_timed_mri = axis is not None and bool(channels[0].repetition_time)
    return is_timed_mri or len({scan.description for scan in scans}) == 1
