"""The steps that make a region, as they are kept in projects and recipes. `making` runs them."""

from dataclasses import dataclass
from typing import ClassVar, Literal

Operation = Literal["join", "intersect", "subtract"]


@dataclass(frozen=True)
class Threshold:
    """The voxels where a layer is from `low` to `high`, both included. None is no limit."""

    tag: ClassVar[str] = "threshold"
    layer: str
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Dominated:
    """The voxels of the subject in which this source, from 0, has the largest share."""

    tag: ClassVar[str] = "dominated"
    source: int


@dataclass(frozen=True)
class InClusters:
    """The voxels of tissue classes, named by their clusters, which merging does not renumber."""

    tag: ClassVar[str] = "clusters"
    clusters: tuple[int, ...]


@dataclass(frozen=True)
class LargestPart:
    tag: ClassVar[str] = "largest_part"


@dataclass(frozen=True)
class LargeParts:
    tag: ClassVar[str] = "large_parts"
    least_voxels: int


@dataclass(frozen=True)
class PartsAt:
    tag: ClassVar[str] = "parts_at"
    positions: tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class FillHoles:
    tag: ClassVar[str] = "fill_holes"


@dataclass(frozen=True)
class Margin:
    """Grows the region or, if negative, shrinks it."""

    tag: ClassVar[str] = "margin"
    distance: float
    unit: Literal["mm", "voxels"] = "mm"


@dataclass(frozen=True)
class Invert:
    tag: ClassVar[str] = "invert"


@dataclass(frozen=True)
class Combine:
    """With the region that `steps` make. A copy of them, as that region may change or go."""

    tag: ClassVar[str] = "combine"
    operation: Operation
    steps: tuple["Step", ...]


@dataclass(frozen=True)
class ByHand:
    """Drawn, retouched or read from a file, so that only the voxels tell what was done."""

    tag: ClassVar[str] = "by_hand"


Step = (
    Threshold | Dominated | InClusters | LargestPart | LargeParts | PartsAt | FillHoles
    | Margin | Invert | Combine | ByHand
)  # fmt: skip


def flattened(steps: tuple[Step, ...]) -> list[Step]:
    """The steps, with those of the regions that they combine."""
    nested = [inner for s in steps if isinstance(s, Combine) for inner in flattened(s.steps)]
    return [*steps, *nested]


def suit_any_subject(steps: tuple[Step, ...]) -> bool:
    """A click or a drawing belongs to one subject's anatomy."""
    return not any(isinstance(step, ByHand | PartsAt) for step in flattened(steps))
