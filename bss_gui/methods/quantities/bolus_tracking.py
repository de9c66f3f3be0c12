"""Dynamic susceptibility contrast: C = CBF (Ca * R), with transit times that follow a gamma law.

A deconvolution must smooth the residue R, which costs fast flow a third of its peak, and it takes
noise for the peak where flow is slow. Fitting R does neither.
"""

import numpy as np

from bss_gui.methods.quantities.estimates import (
    LARGEST_ERROR,
    SIGNIFICANT,
    TINY,
    Blank,
    Estimates,
    Local,
    Quantity,
    r_squared,
    variation,
)
from bss_gui.methods.quantities.input_function import InputFunction
from bss_gui.methods.quantities.rate_table import RateTable, log_rates

MTT_RANGE = (0.5, 60.0)  # Seconds.
STEP = 0.25  # Seconds, of the convolution and between the delays.
DELAYS = np.arange(-8, 20.1, STEP)
DELAY_STRIDE = 8
TRANSIT_SHAPES = (1.0, 1.5, 2.5, 5.0, 12.0, 50.0)  # From an exponential residue to nearly a box.


class BolusTracking:
    """Each curve has its own delay. `transit_shape` is that of the gamma distribution."""

    quantities = (
        Quantity("cbv", "Relative CBV", "ml/100 ml"),
        Quantity("cbf", "Relative CBF", "ml/100 ml/min"),
        Quantity("mtt", "MTT", "s"),
    )

    def __init__(self, seconds: np.ndarray, artery: InputFunction, transit_shape: float) -> None:
        from scipy import fft, interpolate, special

        rates = log_rates(1 / MTT_RANGE[1], 1 / MTT_RANGE[0])
        fine = np.arange(seconds[0] - DELAYS[-1], seconds[-1] - DELAYS[0] + 2 * STEP, STEP)
        # Straight lines between the frames would widen the bolus, and so shorten every transit.
        curve = interpolate.CubicSpline(artery.seconds, artery.plasma)
        blood = curve(fine.clip(*artery.seconds[[0, -1]])) * (fine >= artery.seconds[0])
        ages = fine - fine[0] + STEP / 2
        residues = special.gammaincc(transit_shape, transit_shape * np.outer(rates, ages))
        length = fft.next_fast_len(2 * len(fine))
        passed = STEP * fft.irfft(fft.rfft(residues, length) * fft.rfft(blood, length), length)

        def shapes(variant: int) -> tuple[np.ndarray, None]:
            places = np.interp(seconds - DELAYS[variant], fine + STEP / 2, np.arange(len(fine)))
            before, share = places.astype(np.intp), places % 1
            return passed[:, before] * (1 - share) + passed[:, before + 1] * share, None

        self.table = RateTable(rates, shapes, len(DELAYS))

    def fit(self, curves: np.ndarray, local: Local) -> Estimates:
        table = self.table
        fit, total = table.search(curves, DELAY_STRIDE), variation(curves)
        mtt, noise = 1 / table.rate(fit), np.sqrt(fit.misfit / (len(curves) - 3))
        found = Estimates(
            lambda: table.curves(fit),
            cbv=100 * fit.a * mtt,
            cbf=6000 * fit.a,
            mtt=mtt,
            quality=r_squared(fit.misfit, total),
        )
        found.blank(total - fit.misfit <= (SIGNIFICANT * noise) ** 2, Blank.NO_CHANGE)
        # A transit that is too quick to see leaves the volume standing.
        found.blank(table.on_bound(fit), Blank.ON_BOUND, "cbf", "mtt")
        found.blank((fit.place <= 0) | np.isin(fit.variant, (0, len(DELAYS) - 1)), Blank.ON_BOUND)
        found.blank(table.rate_error(fit, noise) > LARGEST_ERROR, Blank.UNCERTAIN, "cbf", "mtt")
        return found


def common_shape(seconds: np.ndarray, artery: InputFunction, curves: np.ndarray) -> float:
    """One curve can hardly tell the shape, so it is the least that all together call for."""
    best, misfit = TRANSIT_SHAPES[0], None
    for shape in TRANSIT_SHAPES:
        tried = BolusTracking(seconds, artery, shape).table.search(curves, DELAY_STRIDE).misfit
        if misfit is not None:
            gains = np.log((misfit + TINY) / (tried + TINY))
            if gains.sum() <= np.linalg.norm(gains - gains.sum() / max(len(gains), 1)):
                break
        best, misfit = shape, tried
    return best
