"""What preparation found in the data. Saved work keeps it, so that it is never sought again."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.check import Check


@dataclass(frozen=True, eq=False, kw_only=True)
class Corrections:
    """Each array has one entry for each kept channel, and is None if its step was not taken."""

    dark_levels: np.ndarray | None = None
    # (channels, axes, *coarse grid), over the grid's axes that are longer than 1, in shares of
    # each axis's length. A corrected frame is the measured one at each position plus this.
    displacements: np.ndarray | None = None
    gains: np.ndarray | None = None
    checks: tuple[Check, ...] = ()
