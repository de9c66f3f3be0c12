"""The corrections estimated during preparation, which are saved to avoid estimating them again."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from bss_gui.core.check import Check


@dataclass(frozen=True, eq=False, kw_only=True)
class Motion:
    """The result of registering the frames of a series."""

    # The shape is (channels, axes, *nodes), for the grid axes longer than 1. The nodes are control
    # points spaced evenly from edge to edge, and the values are fractions of each axis's length. A
    # corrected frame samples the measured one at each position plus its displacement.
    displacements: np.ndarray
    reference: int  # The index of the reference frame among the channels that are not left out.
    largest_shift: float  # In millimetres if the data has a spacing, else in pixels.
    rigid: bool  # Whether the frames were only translated and rotated.
    residual_ratio: float  # The PCA residual after registration, divided by that before it.
    # The widths of the blank border at both ends of each axis. The displacements refer to the grid
    # inside it.
    border: tuple[tuple[int, ...], ...] = ()


class RegistrationOutcome(StrEnum):
    MOVED = "moved"
    ALREADY_ALIGNED = "already aligned"
    FAILED = "failed"


@dataclass(frozen=True, eq=False)
class RigidRegistration:
    """The result of registering one image. The transform is the identity unless it was moved.

    Attributes:
        outcome: Whether the image was moved, was already aligned, or could not be registered.
        transform: The 4 × 4 matrix that takes a point of the reference, in RAS millimetres, to the
            same anatomical point in the moving image, as `core.resampling.resample` expects.
        shift_mm: The distance by which the centre of the reference's field of view is displaced.
        rotation_degrees: The angle of the rotation about its axis.
        reason: Why the registration failed, in sentences for the user.
    """

    outcome: RegistrationOutcome
    transform: np.ndarray = field(default_factory=lambda: np.eye(4))
    shift_mm: float = 0.0
    rotation_degrees: float = 0.0
    reason: str = ""


@dataclass(frozen=True, eq=False, kw_only=True)
class Registration:
    """The result of registering the contrasts of an exam."""

    # The reference is an index among all loaded channels, since the analysis may leave it out.
    reference: int
    channels: tuple[RigidRegistration, ...]  # One for each channel that is not left out.

    @property
    def moved_any(self) -> bool:
        return any(channel.outcome is RegistrationOutcome.MOVED for channel in self.channels)


@dataclass(frozen=True, eq=False, kw_only=True)
class BiasFields:
    """The log bias field of each channel, as a Legendre series over the subject's bounding box.

    Attributes:
        coefficients: Shaped (channels, slice degree, row degree, column degree). They are all zero
            for a channel that is not corrected.
        box: The first and last voxel index of the subject along each of the three axes, (3, 2).
        limits: The range of each log field within the subject, (channels, 2). The field is clipped
            to it, because a polynomial grows without bound where no data constrain it.
    """

    coefficients: np.ndarray
    box: np.ndarray
    limits: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Corrections:
    """The outcome of each step of the preparation, which is None or 0 if the step was not taken.

    Values per channel cover only the channels that the user has not left out.
    """

    registration: Registration | None = None
    motion: Motion | None = None
    dark_levels: np.ndarray | None = None  # They were subtracted from the channels.
    bias_fields: BiasFields | None = None  # The channels were divided by them.
    gains: np.ndarray | None = None  # The channels were multiplied by them.
    baseline_frames: int = 0  # The mean of this many first frames was subtracted from every frame.
    filter_sections: np.ndarray | None = None  # Second-order sections (k, 6), for all channels.
    filter_breaks: tuple[int, ...] = ()  # The filter restarted at these samples.
    # The next two leave the prepared data as it is, and are for the fit to take into account.
    weights: np.ndarray | None = None  # Multiplying by them equalises the channels' noise.
    photon_noise: bool = False  # Whether the noise variance is proportional to the signal.
    checks: tuple[Check, ...] = ()

    @property
    def keeps_units(self) -> bool:
        """Whether the data is still in its original units, with no gains or baseline applied."""
        return self.gains is None and not self.baseline_frames
