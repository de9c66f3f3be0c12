"""Conversion between the MRI signal and the concentration of a contrast agent.

The equations themselves belong to the models: see `models.dce` and `models.dsc`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bss_gui.methods.quantities.baseline import baseline_levels
from bss_gui.methods.quantities.constants import Constants
from bss_gui.methods.quantities.estimates import Blank, Estimates, Fitter, Quantity, VoxelParameters


class SignalConversion(Protocol):
    """A sequence's signal equation. Curves are (frames, n), and a ratio is signal over baseline."""

    def concentration(self, ratios: np.ndarray, voxels: VoxelParameters) -> np.ndarray:
        """The concentration, which is not finite where the equation has no solution."""

    def ratios(self, concentration: np.ndarray, voxels: VoxelParameters) -> np.ndarray:
        """The inverse of `concentration`."""


@dataclass(frozen=True)
class Contrast:
    """A contrast mechanism, which determines how an arterial input function (AIF) is obtained.

    Attributes:
        signal_equation: Builds the conversion from the constants and a pre-contrast T1 in ms.
        is_absolute: Whether concentrations are in mM. Only then can the AIF be corrected for the
            haematocrit, checked against the dose or replaced by a population AIF.
        darkens: Whether the agent lowers the signal.
    """

    signal_equation: Callable[[Constants, float], SignalConversion]
    is_absolute: bool
    darkens: bool

    def tissue_conversion(self, constants: Constants) -> SignalConversion | None:
        """The conversion for tissue, or None if the data already consists of concentrations."""
        if constants.is_concentration:
            return None
        return self.signal_equation(constants, constants.t10)

    def blood_concentration(
        self, constants: Constants, curves: np.ndarray, b1: np.ndarray | None
    ) -> np.ndarray:
        """Convert curves of pure blood, (frames, n). Values without a solution are not finite."""
        if constants.is_concentration:
            return curves
        conversion = self.signal_equation(constants, constants.blood_t1)
        level, no_baseline = baseline_levels(curves, constants.baseline_frames or 1)
        with np.errstate(all="ignore"):
            concentration = conversion.concentration(curves / level, VoxelParameters(b1=b1))
        return np.where(no_baseline, np.nan, concentration)

    def signal_fitter(self, fitter: Fitter, constants: Constants) -> Fitter:
        """Adapt a fitter of concentration curves so that it takes the data's own curves."""
        conversion = self.tissue_conversion(constants)
        if conversion is None:
            return fitter
        return _ConvertingFitter(fitter, conversion, constants.baseline_frames or 1)


@dataclass(frozen=True, eq=False)
class _ConvertingFitter:
    """Converts signal to concentration, fits it, and converts the fitted curves back."""

    fitter: Fitter
    conversion: SignalConversion
    baseline_frames: int

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return self.fitter.quantities

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        level, no_baseline = baseline_levels(curves, self.baseline_frames)
        concentration = self.conversion.concentration(curves / level, voxels)
        unsolved = ~np.isfinite(concentration.sum(0))
        concentration[:, unsolved] = 0
        estimates = self.fitter.fit(concentration, voxels)
        fitted_concentration = estimates.curves
        estimates.curves = lambda: level * self.conversion.ratios(fitted_concentration(), voxels)
        estimates.blank_all(unsolved, Blank.NO_CONCENTRATION)
        estimates.blank_all(no_baseline, Blank.NO_BASELINE)
        for values in (voxels.t10, voxels.b1):
            if values is not None:
                estimates.blank_all(~(values > 0), Blank.NO_MAP)
        return estimates
