"""A named part of the grid."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Region:
    name: str
    colour: str
    voxels: np.ndarray  # Boolean, on the grid.
    fitted: bool = False  # The fit looks only at the regions so marked, if there are any.
