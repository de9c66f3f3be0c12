"""Dynamic susceptibility contrast: blood volume, flow and mean transit time."""

import numpy as np

from bss_gui.methods.quantities.baseline import noise_of
from bss_gui.methods.quantities.estimates import (
    TINY,
    Blank,
    Estimates,
    Local,
    Quantity,
    r_squared,
    squares,
    variation,
)
from bss_gui.methods.quantities.input_function import InputFunction

CLEAR_BOLUS = 4.0  # Standard deviations of the noise.
CUT_RANGE = (0.02, 0.3)  # Of the largest singular value.
CUT_PER_NOISE = 1.0


class BolusTracking:
    """Block-circulant deconvolution, which does not mind a delay.

    The singular values of a circulant matrix are the artery's Fourier amplitudes, so cutting
    the small ones is a filter. Each curve gets the cut that its own noise calls for.
    """

    quantities = (
        Quantity("cbv", "Relative CBV", "ml/100 ml"),
        Quantity("cbf", "Relative CBF", "ml/100 ml/min"),
        Quantity("mtt", "MTT", "s"),
    )

    def __init__(self, seconds: np.ndarray, artery: InputFunction) -> None:
        even, self._step = np.linspace(seconds[0], seconds[-1], len(seconds), retstep=True)
        unit = np.eye(len(seconds))
        self._to_even = np.transpose([np.interp(even, seconds, row) for row in unit])
        self._from_even = np.transpose([np.interp(seconds, even, row) for row in unit])
        self._length = 2 * len(seconds)
        self._spectrum = np.fft.rfft(artery.at(even), self._length)[:, None]
        self._strengths = np.abs(self._spectrum) / np.abs(self._spectrum).max()

    def fit(self, curves: np.ndarray, local: Local) -> Estimates:
        spectra = np.fft.rfft(self._to_even @ curves, self._length, axis=0)
        noise, area = noise_of(curves), spectra[0].real
        cut = CUT_PER_NOISE * noise * np.sqrt(len(curves)) / (np.abs(area) + TINY)
        spectra *= self._strengths >= np.clip(cut, *CUT_RANGE)
        residue = np.fft.irfft(spectra / (self._spectrum + TINY), self._length, axis=0)
        fitted = self._from_even @ np.fft.irfft(spectra, self._length, axis=0)[: len(curves)]
        cbv, cbf = 100 * area / self._spectrum[0].real, 6000 * residue.max(0) / self._step
        found = Estimates(
            lambda: fitted,
            cbv=cbv,
            cbf=cbf,
            mtt=60 * cbv / (cbf + TINY),
            quality=r_squared(squares(curves - fitted), variation(curves)),
        )
        peak = fitted.max(0) - np.median(fitted, axis=0)
        found.blank((peak <= CLEAR_BOLUS * noise / 2) | (area <= 0), Blank.NO_CHANGE)
        found.blank(area <= 2 * noise * np.sqrt(len(curves)), Blank.UNCERTAIN)
        return found
