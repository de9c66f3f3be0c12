"""The operations that define a region, as saved in projects and recipes. `making` applies them."""

from dataclasses import dataclass
from typing import ClassVar, Literal

Operation = Literal["join", "intersect", "subtract"]


@dataclass(frozen=True)
class Threshold:
    """Select the voxels where a layer is between `low` and `high` inclusive. None is no limit."""

    tag: ClassVar[str] = "threshold"
    layer: str
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Dominated:
    """Select the voxels where this source, counted from 0, is the largest, or most probable."""

    tag: ClassVar[str] = "dominated"
    source: int


@dataclass(frozen=True)
class InClusters:
    """Select tissue classes by their cluster numbers, which do not change when classes merge."""

    tag: ClassVar[str] = "clusters"
    clusters: tuple[int, ...]


@dataclass(frozen=True)
class LargestPart:
    """Keep the largest connected component."""

    tag: ClassVar[str] = "largest_part"


@dataclass(frozen=True)
class LargeParts:
    """Remove the connected components that have fewer than `min_voxels` voxels."""

    tag: ClassVar[str] = "large_parts"
    min_voxels: int


@dataclass(frozen=True)
class PartsAt:
    """Keep the connected components that contain these seed voxels."""

    tag: ClassVar[str] = "parts_at"
    positions: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class WithinDistance:
    """Keep the voxels that are no further than `distance` from one of these seed voxels."""

    tag: ClassVar[str] = "within_distance"
    positions: tuple[tuple[int, ...], ...]
    distance: float
    unit: Literal["mm", "voxels"] = "mm"


@dataclass(frozen=True)
class FillHoles:
    """Fill the holes in each slice."""

    tag: ClassVar[str] = "fill_holes"


@dataclass(frozen=True)
class Margin:
    """Dilate the region by this distance, or erode it if the distance is negative."""

    tag: ClassVar[str] = "margin"
    distance: float
    unit: Literal["mm", "voxels"] = "mm"


@dataclass(frozen=True)
class Invert:
    """Select the voxels outside the region."""

    tag: ClassVar[str] = "invert"


@dataclass(frozen=True)
class Combine:
    """Combine with another region. Its steps are copied, because it may be edited or deleted."""

    tag: ClassVar[str] = "combine"
    operation: Operation
    steps: tuple["Step", ...]


@dataclass(frozen=True)
class ByHand:
    """Marks a region that was drawn, edited or loaded, and so cannot be computed again."""

    tag: ClassVar[str] = "by_hand"


Step = (
    Threshold | Dominated | InClusters | LargestPart | LargeParts | PartsAt | WithinDistance
    | FillHoles | Margin | Invert | Combine | ByHand
)  # fmt: skip


def flattened(steps: tuple[Step, ...]) -> list[Step]:
    """List the steps, followed by those nested in `Combine` steps."""
    nested = [inner for s in steps if isinstance(s, Combine) for inner in flattened(s.steps)]
    return [*steps, *nested]


def is_transferable(steps: tuple[Step, ...]) -> bool:
    """Whether the steps apply to other subjects. Seed voxels and drawings do not."""
    return not any(isinstance(s, ByHand | PartsAt | WithinDistance) for s in flattened(steps))
