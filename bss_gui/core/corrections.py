"""What preparation found and did. Saved work keeps it, so that it is never sought again."""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.check import Check


@dataclass(frozen=True, eq=False, kw_only=True)
class Motion:
    """How the frames of a series were lined up."""

    # (channels, axes, *nodes), over the grid's axes that are longer than 1, in shares of each
    # axis's length. The nodes lie evenly from rim to rim. A corrected frame is the measured one at
    # each position plus this.
    displacements: np.ndarray
    reference: int  # The kept channel that the others were lined up with first.
    largest_shift: float  # In millimetres if the data has a spacing, else in pixels.
    rigid: bool  # Each frame was only shifted and turned.
    misfit_left: float  # What a few components leave unexplained, as a share of that before.
    # The blank layers before and after on each axis. The displacements are of the grid within them.
    border: tuple[tuple[int, ...], ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Corrections:
    """A step that was not taken is None or 0. Each array has an entry for each kept channel."""

    motion: Motion | None = None
    dark_levels: np.ndarray | None = None  # Subtracted.
    gains: np.ndarray | None = None  # The channels were multiplied by them.
    baseline_frames: int = 0  # Their mean was subtracted, which adds the same noise to all.
    filter_sections: np.ndarray | None = None  # Second-order sections (k, 6), for all channels.
    # The next two leave the prepared data as it is, and are for the fit to take into account.
    weights: np.ndarray | None = None  # They bring the channels' noise to about one size.
    photon_noise: bool = False  # The noise grows with the signal.
    checks: tuple[Check, ...] = ()

    @property
    def keeps_units(self) -> bool:
        """Whether the prepared data is still the signal, and not a scaled one or a change in it."""
        return self.gains is None and not self.baseline_frames
