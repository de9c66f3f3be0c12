"""Choosing the scans that form an exam and its reference, and naming its channels.

An exam is a set of scans of one patient with different contrasts, such as T1w, T2w and FLAIR. Its
reference is the scan whose grid the others are resampled onto. The same rules serve DICOM series
and converted files.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TypeVar

import numpy as np

from bss_gui.core.acquisition import ScanParameters
from bss_gui.core.dataset import Dataset
from bss_gui.io.channels.axis import varied_parameters
from bss_gui.io.channels.labelling import names_of
from bss_gui.io.channels.mri_contrasts import (
    GADOLINIUM_T1,
    contrast_in,
    is_auxiliary_name,
    is_exam_protocol,
    variant_in,
    weighting_of,
)

Key = TypeVar("Key", bound=Hashable)

# Clinical diffusion protocols have up to four b-values, and a Dixon scan gives four images. Any
# other scan with that many volumes is a series, such as a dynamic scan.
MAX_VOLUMES = 4
_MIN_SERIES_VOLUMES = 3  # Two volumes, such as a dual echo, are contrasts and not a series.
# A scan is a 3-D acquisition, which has no slice plane, if its voxels are this close to cubes.
_MAX_ISOTROPIC_RATIO = 1.5
_MAX_REPEAT_SECONDS = 300  # A scan that failed is repeated at once.
PLANES = ("sagittal", "coronal", "axial")
# The contrasts that can be the reference, in order of preference.
_ANATOMICAL = ("T1w", "T2w", "FLAIR", "PDw")


@dataclass(frozen=True, eq=False)
class ExamScan:
    """A DICOM series or a file that may be one contrast of an exam."""

    contrast: str
    description: str
    channels: Sequence[ScanParameters]
    shape: tuple[int, ...]
    affine: np.ndarray
    clock: float = 0  # The acquisition time in seconds, if it is known.
    # Scans with different values here are never taken for repeats of each other.
    identity: str = ""

    @cached_property
    def plane(self) -> str:
        return slice_plane(self.affine)

    @property
    def voxel_volume(self) -> float:
        return _voxel_volume(self.affine)

    @property
    def variant(self) -> str:
        """What distinguishes this scan from others of its contrast, such as its Dixon image."""
        if self.contrast == "DWI":
            b_value = max(channel.b_value or 0 for channel in self.channels)
            return f"b {b_value:g}" if b_value else ""
        dixon_image = self.channels[0].contrast if len(self.channels) == 1 else None
        return dixon_image or variant_in(self.description)

    @property
    def may_join_exam(self) -> bool:
        """False for a long series, a localiser, an angiogram and the like."""
        is_dixon = len({channel.contrast for channel in self.channels}) > 1
        max_volumes = MAX_VOLUMES if is_dixon or self.contrast == "DWI" else MAX_VOLUMES - 1
        return len(self.channels) <= max_volumes and not is_auxiliary_name(self.description)

    @cached_property
    def centre(self) -> np.ndarray:
        """The centre of the field of view, in homogeneous coordinates."""
        return self.affine @ [*np.subtract(self.shape, 1) / 2, 1]

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Whether each of the points (n, 4) lies in the field of view."""
        indices = np.linalg.solve(self.affine, points.T)[:3].T
        return np.logical_and.reduce((indices > -1) & (indices < self.shape), axis=1)


def slice_plane(affine: np.ndarray) -> str:
    """The anatomical plane of the slices, or an empty string if the voxels are nearly cubes."""
    sizes = np.linalg.norm(affine[:3, :3], axis=0)
    if sizes.max() < _MAX_ISOTROPIC_RATIO * sizes.min():
        return ""
    return PLANES[np.abs(affine[:3, sizes.argmax()]).argmax()]


def default_reference(contrasts: Sequence[str | None], affines: Sequence[np.ndarray]) -> int:
    """The anatomical contrast with the smallest voxels, in the plane that most scans share."""
    planes = [slice_plane(affine) for affine in affines]
    counts = Counter(planes)

    def sort_key(index: int) -> tuple[float, ...]:
        name = contrasts[index]
        is_anatomical = name is not None and name.startswith(_ANATOMICAL)
        # An isotropic scan suits any plane.
        votes = counts[planes[index]] if planes[index] else max(counts.values())
        preference = _ANATOMICAL.index(name) if name in _ANATOMICAL else len(_ANATOMICAL)
        is_axial = planes[index] in ("", "axial")  # It is the usual plane of diffusion scans.
        return not is_anatomical, -votes, not is_axial, _voxel_volume(affines[index]), preference

    return min(range(len(affines)), key=sort_key)


def default_exam(candidates: Mapping[Key, ExamScan]) -> list[Key]:
    """The keys of the scans to open, one for each contrast, or none if they form no exam."""
    scans = [scan for scan in candidates.values() if scan.may_join_exam]
    if not scans:
        return []
    selected = _without_repeats(_in_one_plane(_of_one_body_part(scans)))
    # Dixon's in-phase and opposed-phase images are only the sum and difference of water and fat.
    has_water = {scan.contrast for scan in selected if scan.variant == "Water"}
    selected = [s for s in selected if not (s.contrast in has_water and "phase" in s.variant)]
    if not is_exam_protocol([scan.contrast for scan in selected]):
        return []
    return [key for key, scan in candidates.items() if scan in selected]


def is_repeated_exam(scans: Sequence[ExamScan]) -> bool:
    """Whether every contrast occurs several times, which suggests several visits or patients."""
    counts = Counter((s.contrast, s.variant, s.plane) for s in scans if s.may_join_exam)
    is_dynamic = {contrast for contrast, _, _ in counts} <= {"T1w", GADOLINIUM_T1}
    return not is_dynamic and min(counts.values()) > 1


def outranks_exam(series: Set[Key], channels: Sequence[ScanParameters], exam: Set[Key]) -> bool:
    """Whether a series, such as a dynamic or multi-echo scan, should open instead of the exam.

    `series` and `exam` are the keys of their scans, and `channels` describes the series' volumes.
    A series is more likely to be what the user wants to separate, unless it is merely a few repeats
    or b-values of one of the exam's scans.
    """
    if series <= exam or len(channels) < _MIN_SERIES_VOLUMES:
        return False
    has_axis = bool(set(varied_parameters(channels)) - {"b_value"})
    return has_axis or len(channels) > MAX_VOLUMES or exam <= series or series.isdisjoint(exam)


def with_exam_note(data: Dataset, contrasts: Sequence[str], scans: str) -> Dataset:
    """Add a note about an exam that was not opened. `scans` is a phrase such as "their files"."""
    note = (
        f"There is also a multi-contrast exam here ({', '.join(dict.fromkeys(contrasts))}). To "
        f"open it instead, choose {scans}."
    )
    return data.with_origin(notes=(note, *data.origin.notes))  # The Data panel shows the first.


def exam_channels(scans: Sequence[ExamScan]) -> tuple[list[str], list[str]]:
    """The contrast and the name of each volume of these scans."""
    contrasts, names, qualifiers = [], [], []
    for scan in scans:
        weightings = [weighting_of(channel) for channel in scan.channels]
        if scan.contrast in weightings and sorted(weightings) == ["PDw", "T2w"]:  # A dual echo.
            contrasts += weightings
            names += weightings
        else:
            # A fat-only image shows too little anatomy to be the reference, unlike other T1w ones.
            contrasts += ["Fat" if c.contrast == "Fat" else scan.contrast for c in scan.channels]
            channels = [replace(channel, role=None) for channel in scan.channels]
            names += [f"{scan.contrast}, {name}".removesuffix(", ") for name in names_of(channels)]
        variant = f", {scan.variant}" if scan.variant else ""
        qualifiers += [(variant, f" {scan.plane}".rstrip())] * len(scan.channels)
    # The variant is added to repeated names, then the plane, and finally a number.
    for endings in zip(*qualifiers, strict=True):
        totals = Counter(name for name, _ in set(zip(names, endings, strict=True)))
        names = [n + end if totals[n] > 1 else n for n, end in zip(names, endings, strict=True)]
    return contrasts, [
        f"{name} ({names[: i + 1].count(name)})" if names.count(name) > 1 else name
        for i, name in enumerate(names)
    ]


def _voxel_volume(affine: np.ndarray) -> float:
    """The volume in mm³, rounded so that scans of the same nominal resolution compare as equal."""
    return float(f"{abs(np.linalg.det(affine)):.3g}")


def _of_one_body_part(scans: list[ExamScan]) -> list[ExamScan]:
    """The overlapping scans with the most contrasts, since a study may cover several body parts."""
    centres = np.array([scan.centre for scan in scans])
    contains = np.array([scan.contains(centres) for scan in scans])
    groups = [list(compress(scans, overlaps)) for overlaps in contains | contains.T]
    best = max(groups, key=lambda group: len({scan.contrast for scan in group}))
    # If no two contrasts overlap, all are kept, so that resampling refuses them with the reason.
    return best if len({scan.contrast for scan in best}) > 1 else scans


def _in_one_plane(scans: list[ExamScan]) -> list[ExamScan]:
    """Leave out the repeats of a contrast in other planes than that of the reference.

    They add no information about the tissues, and cover only a part of the reference's volume.
    """
    reference = default_reference([s.contrast for s in scans], [s.affine for s in scans])
    preferred_planes = "", scans[reference].plane
    plane_of_contrast = {scan.contrast: scan.plane for scan in reversed(scans)}
    plane_of_contrast |= {s.contrast: s.plane for s in scans if s.plane in preferred_planes}
    return [scan for scan in scans if scan.plane == plane_of_contrast[scan.contrast]]


def _without_repeats(scans: list[ExamScan]) -> list[ExamScan]:
    """Keep one of the scans that have the same contrast and variant."""
    volumes = {scan: scan.voxel_volume * math.prod(scan.shape) for scan in scans}
    usual_volume = np.median(list(volumes.values()))

    def preference(scan: ExamScan) -> tuple[float, ...]:
        # An aborted scan or a detailed view of one structure covers less than the other contrasts.
        # Of two complete scans the later is better, since scans are repeated after motion.
        coverage_mismatch = round(abs(math.log2(volumes[scan] / usual_volume)))
        is_named = contrast_in(scan.description) is not None  # A guess from TR and TE is weaker.
        size = len(scan.channels), -scan.voxel_volume, volumes[scan]
        return -coverage_mismatch, is_named, *size, scan.clock

    repeats = defaultdict(list)
    for scan in scans:
        repeats[scan.contrast, scan.variant, scan.identity].append(scan)
    selected = [max(group, key=preference) for group in repeats.values()]
    # If nothing marks the injection, a much later T1w scan may well be the enhanced one.
    if all(scan.contrast != GADOLINIUM_T1 for scan in scans):
        for scan in [scan for scan in selected if scan.contrast == "T1w"]:
            group = repeats[scan.contrast, scan.variant, scan.identity]
            group = [other for other in group if other.voxel_volume == scan.voxel_volume]
            furthest = max(group, key=lambda other: abs(other.clock - scan.clock))
            if abs(furthest.clock - scan.clock) > _MAX_REPEAT_SECONDS:
                selected.append(furthest)
    return selected
