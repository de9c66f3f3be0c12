"""Grouping DICOM frames into series, and finding the series that belong together."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from bss_gui.core.formatting import counted, size_text
from bss_gui.core.load_options import COMPONENTS
from bss_gui.io.channels.grouping import ScanSummary, find_measurements
from bss_gui.io.channels.mri_contrasts import is_localiser_name
from bss_gui.io.channels.roles import are_trace_images, component_of
from bss_gui.io.discovery.exam_scans import PLANES
from bss_gui.io.formats.dicom.frames import Frame, SeriesTags, Vector, normal_of
from bss_gui.io.formats.dicom.grid import by_slice

# Frames that are tilted by less than 5° are one stack with a geometry error, not two stacks.
_MIN_PARALLEL_COSINE = math.cos(math.radians(5))


@dataclass(frozen=True, eq=False)
class Series:
    """The frames of one DICOM series that share an orientation. Fitted maps are split off."""

    key: str  # The series number, with .1, .2 … if several share it.
    frames: Sequence[Frame]
    instances: frozenset[int]  # The instance numbers of all files with this series UID.
    n_planes: int  # The number of slice orientations among all files with this series UID.

    @property
    def tags(self) -> SeriesTags:
        return self.frames[0].file.series

    @property
    def title(self) -> str:
        return f"Series {self.key} {self.tags.description}".strip()

    @property
    def visit(self) -> tuple[str, int]:
        """The date and the patient. Study UIDs are not used, since anonymisers split them."""
        return self.tags.study_date, self.tags.patient

    @property
    def has_position(self) -> bool:
        """False for a screen capture or a scanned document."""
        return bool(self.frames[0].plane.orientation and self.frames[0].position)

    @cached_property
    def stored_components(self) -> set[str]:
        return {component_of(frame.parameters.role) for frame in self.frames}

    @property
    def components(self) -> list[str]:
        """The components that can be opened, such as magnitude and phase, the default first."""
        stored = self.stored_components
        computed = {"magnitude"} if stored >= {"real", "imaginary"} else set()
        return [component for component in COMPONENTS if component in stored | computed]

    @cached_property
    def slices(self) -> list[list[Frame]]:
        """The frames of the first stored component, grouped by slice position."""
        component = next(name for name in COMPONENTS if name in self.stored_components)
        return by_slice([f for f in self.frames if component_of(f.parameters.role) == component])

    @property
    def n_channels(self) -> int:
        return max(map(len, self.slices))

    @property
    def is_localiser(self) -> bool:
        words = f"{self.tags.description} {self.frames[0].image_type}"
        is_three_plane = self.n_planes >= 3
        return is_three_plane or is_localiser_name(words)

    @property
    def is_derived(self) -> bool:
        first = self.slices[0][0]
        return first.parameters.role == "derived" or first.image_type.startswith("DERIVED")

    @property
    def summary(self) -> str:
        first, count = self.frames[0], self.n_channels
        plane = first.plane
        components = "" if self.components == ["magnitude"] else " and ".join(self.components)
        facts = [
            counted(count, "channel"),
            size_text([*plane.shape, len(self.slices)]),
            PLANES[np.abs(normal_of(plane.orientation)).argmax()] if plane.orientation else "",
            first.fitted_map or components,
        ]
        return ", ".join(filter(None, facts))


def group_into_series(frames: Sequence[Frame]) -> list[Series]:
    """Group frames into series, sorted by number.

    A series is split if it has several orientations, or contains maps that the scanner fitted.
    """
    by_uid = defaultdict(list)
    for frame in frames:
        by_uid[frame.file.series.number, frame.file.series.uid].append(frame)
    split_series = []
    for (number, _), members in sorted(by_uid.items()):
        instances = frozenset(f.file.instance for f in members if f.file.instance is not None)
        parts = _split_by_plane(members)
        n_planes = len({plane for plane, _ in parts})
        split_series += [(number, part, instances, n_planes) for part in parts.values()]
    totals, seen = Counter(number for number, *_ in split_series), Counter[int]()
    series = []
    for number, part, instances, n_planes in split_series:
        seen[number] += 1
        key = f"{number}.{seen[number]}" if totals[number] > 1 else str(number)
        series.append(Series(key, _with_derived_marked(part), instances, n_planes))
    return series


def related_series(series: Sequence[Series]) -> list[list[Series]]:
    """The groups of series that could each be one dataset.

    A group is either a single series with several channels, or an acquisition that was saved as
    several series, such as one for each echo or time point. Localisers are left out.
    """
    usable = [member for member in series if not member.is_localiser]
    groups = [
        [usable[index] for index in indices]
        for indices in find_measurements([*map(_scan_summary, usable)])
    ]
    joined = {member for members in groups for member in members}
    groups = [
        [member] for member in usable if member.n_channels > 1 and member not in joined
    ] + groups
    # Subtractions, fitted maps and exported maps are candidates only if there is nothing else.
    return [members for members in groups if not members[0].is_derived] or groups


def _split_by_plane(frames: Sequence[Frame]) -> dict[tuple, list[Frame]]:
    """Group frames by (orientation, kind of fitted map), merging nearly parallel orientations."""
    planes: dict[Vector | None, Vector] = {None: ()}
    for orientation in sorted({frame.plane.orientation or () for frame in frames} - {()}):
        parallel_planes = (
            known for known in planes.values() if known and _are_parallel(known, orientation)
        )
        planes[orientation] = next(parallel_planes, orientation)
    parts = defaultdict(list)
    for frame in frames:
        parts[planes[frame.plane.orientation], frame.fitted_map].append(frame)
    return dict(sorted(parts.items()))


def _are_parallel(orientation: Vector, other_orientation: Vector) -> bool:
    cosines = np.multiply(orientation, other_orientation).reshape(2, 3).sum(axis=1)
    return bool(cosines.min() > _MIN_PARALLEL_COSINE)


def _with_derived_marked(frames: list[Frame]) -> list[Frame]:
    """Mark the trace or mean images that some scanners append to a series as derived."""
    if frames[0].file.series.is_ge_field_map:
        return _with_field_map_marked(frames)
    parameter_sets = list({frame.parameters for frame in frames})
    trace_parameters = set(compress(parameter_sets, are_trace_images(parameter_sets)))
    has_originals = any(frame.image_type.startswith("ORIGINAL") for frame in frames)

    def marked(frame: Frame) -> Frame:
        parameters = frame.parameters
        is_trace = bool(trace_parameters) and parameters in trace_parameters
        # GE writes its b = 0 images with the series' b-value and no gradient direction.
        if is_trace and frame.file.series.is_ge:
            return frame._replace(parameters=replace(parameters, b_value=0.0, direction=None))
        # Scanners also mark trace-weighted and Dixon images as derived, but those are wanted.
        is_appended = frame.image_type.startswith("DERIVED") and not (
            parameters.b_value or parameters.contrast
        )
        if parameters.role == "magnitude" and (is_trace or (has_originals and is_appended)):
            return frame._replace(parameters=replace(parameters, role="derived"))
        return frame

    return [marked(frame) for frame in frames]


def _with_field_map_marked(frames: list[Frame]) -> list[Frame]:
    """GE stores a field map in hertz and then a magnitude image, and no tag tells them apart."""
    marked = []
    for at_position in by_slice(frames):
        first, *rest = sorted(at_position, key=lambda frame: frame.file.instance or 0)
        marked += [first._replace(parameters=replace(first.parameters, role="derived")), *rest]
    return marked


def _scan_summary(series: Series) -> ScanSummary:
    """Summarise a series for `find_measurements`, which finds the series of one acquisition.

    Slice positions are left out, so that a repetition with a missing slice causes an error later
    instead of being silently dropped.
    """
    first, tags = series.slices[0][0], series.tags
    # The patient axes that the rows and columns follow most closely identify the slice plane.
    axes = np.abs(np.reshape(first.plane.orientation or [0] * 6, (2, 3))).argmax(axis=1)
    # A b = 0 image is marked as original, and the trace images that go with it as derived.
    is_diffusion = first.parameters.b_value or "DIFFUSION" in first.image_type
    is_original = first.image_type.startswith("ORIGINAL")
    kind = "" if is_diffusion or is_original else first.image_type
    protocol = tags.patient, tags.sequence, kind, first.parameters.role, first.plane.shape, *axes
    channels = [
        replace(frame.parameters, time=(frame.clock or 0) + (frame.trigger or 0))
        for frame in series.slices[0]
    ]
    # Parametric Maps each have their own description, so it must not keep them apart.
    return ScanSummary(protocol, "" if tags.is_parametric_map else tags.description, channels)
