"""Grouping frames into series, and finding the sets of series that belong together."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core.load_options import COMPONENTS
from bss_gui.core.words import counted
from bss_gui.io.formats.dicom import order
from bss_gui.io.formats.dicom.frames import Frame, SeriesTags, Vector, normal_of
from bss_gui.io.formats.dicom.grid import by_slice

_SAME_PLANE = math.cos(math.radians(5))  # Less tilt than this is a fault, not another stack.
_PLANES = ("sagittal", "coronal", "axial")
_LOCALISER_WORDS = ("localizer", "localiser", "scout", "survey")


@dataclass(frozen=True, eq=False)
class Series:
    key: str  # The series number, with .1, .2 … if several share it.
    frames: Sequence[Frame]
    instances: frozenset[int]  # Of all files with this UID, in any plane.
    n_planes: int

    @property
    def tags(self) -> SeriesTags:
        return self.frames[0].file.series

    @property
    def title(self) -> str:
        return f"Series {self.key} {self.tags.description}".strip()

    @cached_property
    def stored_components(self) -> set[str]:
        return {frame.kind.component for frame in self.frames}

    @property
    def components(self) -> list[str]:
        """Those that can be opened, the default first."""
        stored = self.stored_components
        computed = {"magnitude"} if stored >= {"real", "imaginary"} else set()
        return [component for component in COMPONENTS if component in stored | computed]

    @cached_property
    def slices(self) -> list[list[Frame]]:
        """The frames of one component at each position."""
        component = next(name for name in COMPONENTS if name in self.stored_components)
        return by_slice([frame for frame in self.frames if frame.kind.component == component])

    @property
    def n_channels(self) -> int:
        return max(map(len, self.slices))

    @property
    def is_localiser(self) -> bool:
        words = f"{self.tags.description} {self.frames[0].kind.image_type}".lower()
        return self.n_planes > 2 or any(word in words for word in _LOCALISER_WORDS)

    @property
    def is_derived(self) -> bool:
        kind = self.frames[0].kind
        return bool(kind.fitted_map) or kind.image_type.startswith("DERIVED")

    @property
    def summary(self) -> str:
        first, count = self.frames[0], self.n_channels
        plane = first.plane
        facts = [
            counted(count, "channel"),
            "{} × {} × {}".format(*plane.shape, len(self.slices)),
            _PLANES[np.abs(normal_of(plane.orientation)).argmax()] if plane.orientation else "",
            first.kind.fitted_map,
            " and ".join(self.components) if self.components != ["magnitude"] else "",
        ]
        return ", ".join(filter(None, facts))


def group(frames: Sequence[Frame]) -> list[Series]:
    """By series number. A series in several planes, or with fitted maps, comes apart."""
    by_uid = defaultdict(list)
    for frame in frames:
        by_uid[frame.file.series.number, frame.file.series.uid].append(frame)
    found = []
    for (number, _), members in sorted(by_uid.items()):
        instances = frozenset(f.file.instance for f in members if f.file.instance is not None)
        parts = _parts(members)
        n_planes = len({plane for plane, _ in parts})
        found += [(number, part, instances, n_planes) for part in parts.values()]
    totals, seen = Counter(number for number, *_ in found), Counter[int]()
    series = []
    for number, part, instances, n_planes in found:
        seen[number] += 1
        key = f"{number}.{seen[number]}" if totals[number] > 1 else str(number)
        series.append(Series(key, part, instances, n_planes))
    return series


def natural_sets(series: Sequence[Series]) -> list[list[Series]]:
    """Each series with several channels, and each run of repeats with one channel apiece."""
    usable = [one for one in series if not one.is_localiser]
    sets = [[one] for one in usable if one.n_channels > 1]
    families = defaultdict(list)
    for one in usable:
        if one.n_channels == 1:
            families[_family(one)].append(one)
    for family in families.values():
        if _are_repeats(family):
            sets.append(family)
        else:  # Other sequences on the same grid may hide a run of repeats.
            stems = defaultdict(list)
            for one in family:
                stems["".join(filter(str.isalpha, one.tags.description))].append(one)
            sets += filter(_are_repeats, stems.values())
    # Subtractions, fitted maps and our own exports do not compete with what they came from.
    return [members for members in sets if not members[0].is_derived] or sets


def _parts(frames: Sequence[Frame]) -> dict[tuple, list[Frame]]:
    planes: dict[Vector | None, Vector] = {None: ()}
    for orientation in sorted({frame.plane.orientation or () for frame in frames} - {()}):
        near = (known for known in planes.values() if known and _parallel(known, orientation))
        planes[orientation] = next(near, orientation)
    parts = defaultdict(list)
    for frame in frames:
        parts[planes[frame.plane.orientation], frame.kind.fitted_map].append(frame)
    return dict(sorted(parts.items()))


def _parallel(one: Vector, other: Vector) -> bool:
    cosines = np.multiply(one, other).reshape(2, 3).sum(axis=1)
    return bool(cosines.min() > _SAME_PLANE)


def _family(series: Series) -> tuple:
    """Positions are left out, so that a repeat with a lost slice is refused and not dropped."""
    first = series.frames[0]
    axes = np.abs(np.reshape(first.plane.orientation or [0] * 6, (2, 3))).argmax(axis=1)
    grid = first.plane.shape, *axes.tolist()
    return series.tags.patient, series.tags.sequence, first.kind.image_type, grid


def _are_repeats(family: Sequence[Series]) -> bool:
    firsts = [series.frames[0] for series in family]
    if len(family) < 2:
        return False
    axis = order.axis_of(firsts)
    if order.varying(firsts):
        return axis is not None
    descriptions = {series.tags.description for series in family}
    same_protocol = firsts[0].contrast.repetition_time > 0 and axis is not None
    return same_protocol or len(descriptions) == 1 or all(s.tags.is_map for s in family)
