"""Conversion between the MRI signal and the concentration of a contrast agent.

The signal equations themselves are in `t1_weighting` and `models.dsc`. Curves are (frames, n).
"""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from bss_gui.methods.quantities.baseline import baseline_levels
from bss_gui.methods.quantities.constants import Constants
from bss_gui.methods.quantities.estimates import Blank, Estimates, Fitter, VoxelParameters


class Contrast(ABC):
    """A contrast mechanism: how the concentration changes the ratio of the signal to its baseline.

    Attributes:
        is_absolute: Whether concentrations are in mM. Only then can the arterial input function be
            corrected for the haematocrit, checked against the dose or replaced by a population's.
        darkens: Whether the agent lowers the signal.
    """

    is_absolute: bool
    darkens: bool

    @abstractmethod
    def from_ratios(
        self, ratios: np.ndarray, constants: Constants, voxels: VoxelParameters
    ) -> np.ndarray:
        """The concentration, which is not finite where the signal equation has no solution."""

    @abstractmethod
    def to_ratios(
        self, concentration: np.ndarray, constants: Constants, voxels: VoxelParameters
    ) -> np.ndarray:
        """The inverse of `from_ratios`."""

    def concentration(
        self, curves: np.ndarray, constants: Constants, voxels: VoxelParameters
    ) -> np.ndarray:
        """Convert the data's curves. Values without a baseline or a solution are not finite."""
        if constants.is_concentration:
            return curves
        level, no_baseline = baseline_levels(curves, constants.baseline_frames or 1)
        with np.errstate(all="ignore"):
            return self.from_ratios(
                curves / np.where(no_baseline, np.nan, level), constants, voxels
            )

    def blood_concentration(
        self, curves: np.ndarray, constants: Constants, b1: np.ndarray | None
    ) -> np.ndarray:
        of_blood = replace(constants, t10=constants.blood_t1)
        return self.concentration(curves, of_blood, VoxelParameters(b1=b1))

    def signal_fitter(self, fitter: Fitter, constants: Constants) -> Fitter:
        """Adapt a fitter of concentration curves so that it takes the data's own curves."""
        return fitter if constants.is_concentration else _ConvertingFitter(fitter, self, constants)


class _ConvertingFitter:
    """Converts signal to concentration, fits it, and converts the fitted curves back."""

    def __init__(self, fitter: Fitter, contrast: Contrast, constants: Constants) -> None:
        self._fitter, self._contrast, self._constants = fitter, contrast, constants
        self.quantities = fitter.quantities

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        contrast, constants = self._contrast, self._constants
        level, no_baseline = baseline_levels(curves, constants.baseline_frames or 1)
        concentration = contrast.from_ratios(curves / level, constants, voxels)
        unsolved = ~np.isfinite(concentration.sum(0))
        concentration[:, unsolved] = 0
        estimates = self._fitter.fit(concentration, voxels)
        fitted = estimates.curves
        estimates.curves = lambda: level * contrast.to_ratios(fitted(), constants, voxels)
        estimates.blank_all(unsolved, Blank.NO_CONCENTRATION)
        estimates.blank_all(no_baseline, Blank.NO_BASELINE)
        for values in (voxels.t10, voxels.b1):
            if values is not None:
                estimates.blank_all(~(values > 0), Blank.NO_MAP)
        return estimates
