"""A named part of the grid."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import count

import numpy as np

from bss_gui.workflow.regions.steps import ByHand, Step

# Apart from the sources' colours, so that an outline is not taken for a source.
REGION_COLOURS = ("#ff4d6d", "#00c2d1", "#a970ff", "#7ac70c", "#ff8fd8", "#b5834f")


@dataclass(frozen=True, eq=False)
class Region:
    name: str
    colour: str
    voxels: np.ndarray  # Boolean, on the grid.
    fitted: bool = False  # The fit looks only at the regions so marked, if there are any.
    steps: tuple[Step, ...] = (ByHand(),)  # How the voxels were chosen.


def region_colour(index: int) -> str:
    return REGION_COLOURS[index % len(REGION_COLOURS)]


def free_name(name: str, taken: Collection[str]) -> str:
    names = (name if number == 1 else f"{name} {number}" for number in count(1))
    return next(candidate for candidate in names if candidate not in taken)
