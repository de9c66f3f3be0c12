"""A region of interest: a named mask, with the steps that produced it."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import count

import numpy as np

from bss_gui.workflow.regions.steps import ByHand, Step

# These differ from the sources' colours, so that an outline is not mistaken for a source.
REGION_COLOURS = ("#ff4d6d", "#00c2d1", "#a970ff", "#7ac70c", "#ff8fd8", "#b5834f")


@dataclass(frozen=True, eq=False)
class Region:
    name: str
    colour: str
    voxels: np.ndarray  # A boolean mask on the data's grid.
    fitted: bool = False  # If any regions have this set, the separation is fitted only on them.
    steps: tuple[Step, ...] = (ByHand(),)  # How the voxels were chosen.


def region_colour(index: int) -> str:
    return REGION_COLOURS[index % len(REGION_COLOURS)]


def free_name(name: str, taken: Collection[str]) -> str:
    """Return the name, with a number appended if it is already taken."""
    names = (name if number == 1 else f"{name} {number}" for number in count(1))
    return next(candidate for candidate in names if candidate not in taken)
