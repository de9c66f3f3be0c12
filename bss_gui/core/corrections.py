"""The corrections estimated during preparation, which are saved to avoid estimating them again."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.check import Check


@dataclass(frozen=True, eq=False, kw_only=True)
class Motion:
    """The result of registering the frames of a series."""

    # The shape is (channels, axes, *nodes), for the grid axes longer than 1. The nodes are control
    # points spaced evenly from edge to edge, and the values are fractions of each axis's length. A
    # corrected frame samples the measured one at each position plus its displacement.
    displacements: np.ndarray
    reference: int  # The index of the reference frame among the kept channels.
    largest_shift: float  # In millimetres if the data has a spacing, else in pixels.
    rigid: bool  # Whether the frames were only translated and rotated.
    misfit_left: float  # The PCA residual after registration, divided by that before it.
    # The widths of the blank border at both ends of each axis. The displacements refer to the grid
    # inside it.
    border: tuple[tuple[int, ...], ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Corrections:
    """A step that was not taken is None or 0. Each array has an entry for each kept channel."""

    motion: Motion | None = None
    dark_levels: np.ndarray | None = None  # They were subtracted from the channels.
    gains: np.ndarray | None = None  # The channels were multiplied by them.
    baseline_frames: int = 0  # The mean of this many first frames was subtracted from every frame.
    filter_sections: np.ndarray | None = None  # Second-order sections (k, 6), for all channels.
    # The next two leave the prepared data as it is, and are for the fit to take into account.
    weights: np.ndarray | None = None  # Multiplying by them equalises the channels' noise.
    photon_noise: bool = False  # Whether the noise variance is proportional to the signal.
    checks: tuple[Check, ...] = ()

    @property
    def keeps_units(self) -> bool:
        """Whether the data is still in its original units, with no gains or baseline applied."""
        return self.gains is None and not self.baseline_frames
