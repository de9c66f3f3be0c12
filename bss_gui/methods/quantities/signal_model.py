"""The interface between a signal model and the code that applies it to a dataset.

A measurement calls a model in this order: `rejection_reason`, `constants_in_files`,
`keywords_in_use` and `check_sequence` before any data is read; `count_unusable_leading_channels`,
`calibrate` and `calibrate_with_aif` on a sample of the voxels; and then `fitter`, whose result is
applied to every voxel.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, Self

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.check import Check
from bss_gui.methods.quantities.concentration import Contrast
from bss_gui.methods.quantities.constants import Constants
from bss_gui.methods.quantities.estimates import Fitter, VoxelParameters
from bss_gui.methods.quantities.input_function import InputFunction

AifOrigin = Literal["sources", "parker", "region", "curve"]
"""Where the arterial input function (AIF) comes from: the voxels of a separated source, Parker's
population average, a region that the user drew, or a curve that the user gave.
"""

REVISION = 3
"""The version of the signal models. A measurement records it, so that a later release recomputes
the same maps.

Revision 2 added R2, S0 and the time to peak from bolus arrival. Revision 3 stopped the smoothing of
uptake curves from blunting a sharp bolus.
"""

Cite = Callable[[str], int]
"""Adds a reference to a report's bibliography and returns its number."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FitOptions:
    """The choices that are known before any data is read."""

    constants: Constants
    aif_origin: AifOrigin = "sources"
    has_t10_map: bool = False
    has_b1_map: bool = False

    @property
    def aif_is_in_images(self) -> bool:
        return self.aif_origin in ("sources", "region")


@dataclass(frozen=True, eq=False, kw_only=True)
class FitContext(FitOptions):
    """Everything that a model needs in order to fit the curves of one scan.

    Attributes:
        axis: The echo time, b-value or similar of each fitted channel, in ascending order.
        sequence: The kind of pulse sequence, such as "spin echo", if the files state it.
        noise: The standard deviation of the noise in one voxel, or 0 if it is unknown.
        bolus_sign: 1 if the bolus brightens the image, -1 if it darkens it, and 0 if unknown.
        aif: The arterial input function, once it has been determined.
        aif_voxel_count: How many voxels the AIF is the mean of; 0 if it is not from the images.
        channel_values: The value in each fitted channel of the constants that differ among them.
        revision: The `REVISION` with which the measurement was made.
    """

    axis: np.ndarray
    sequence: str | None = None
    noise: float = 0.0
    bolus_sign: int = 0
    aif: InputFunction | None = None
    aif_voxel_count: int = 0
    channel_values: Mapping[str, np.ndarray] = field(default_factory=dict)
    revision: int = REVISION

    def with_constants(self, **values: Any) -> Self:
        return replace(self, constants=replace(self.constants, **values))


class SignalModel(Protocol):
    """A model of the signal along one acquisition axis. Subclasses inherit the defaults below.

    Attributes:
        name: The value of the `model` keyword. Models that measure the same quantity along
            different axes, as the three T1 models do, share a name, label and help text.
        label: The name that the user sees.
        help: One sentence on what the model gives.
        axis_kind: The field of `ScanParameters` that varies between the channels.
        min_axis_values: How many different values of that field the model needs.
        covariates: Other fields that may differ between the channels of one curve.
        contrast: How the contrast agent affects the signal, for a model that needs an AIF.
        is_parametric: False if the numbers describe a curve's shape and no equation is fitted.
    """

    name: str
    label: str
    help: str
    axis_kind: str
    min_axis_values: int
    covariates: tuple[str, ...] = ()
    contrast: Contrast | None = None
    is_parametric: bool = True

    def fitter(self, context: FitContext) -> Fitter:
        """Build the object that fits curves sampled at `context.axis`."""

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        """Describe the fit in the style of a paper's methods section."""

    def calibrate(
        self, context: FitContext, curves: np.ndarray, voxels: VoxelParameters
    ) -> FitContext:
        """Estimate what all voxels share, such as the noise, from sample curves (channels, n)."""

    def calibrate_with_aif(
        self, context: FitContext, curves: np.ndarray, voxels: VoxelParameters
    ) -> FitContext:
        """Estimate the shared constants that depend on `context.aif`, such as the delay."""
        return context

    def count_unusable_leading_channels(
        self, context: FitContext, mean_curve: np.ndarray
    ) -> tuple[int, str]:
        """How many of the first channels violate the model, and a sentence that says why."""
        return 0, ""

    def rejection_reason(self, axis: Sequence[float]) -> str:
        """Why the model cannot be fitted at these ascending axis values, or "" if it can."""
        return ""

    def constants_in_files(self, acquisition: Acquisition) -> dict[str, Any]:
        """The fields of `Constants` that the fitted channels state. A value may be None."""
        return {}

    def check_sequence(self, acquisition: Acquisition, options: FitOptions) -> None:
        """Raise a BssError if the model has no equation for the sequence of the fitted channels."""
        return

    def keywords_in_use(self, options: FitOptions) -> set[str]:
        """The keywords that affect the fit: fields of `Constants`, "artery" (the AIF) and "b1"."""
        return set()

    def checks(self, context: FitContext) -> list[Check]:
        """Limitations of the acquisition that the user should know about."""
        return []

    def title(self, context: FitContext) -> str:
        """The name of a finished measurement."""
        return self.label
