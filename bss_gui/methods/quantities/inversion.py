"""T1 from inversion times: |b - a exp(-TI / T1)|, with every place tried for the change of sign.

The depth a / b is 2 after a perfect inversion, and 1 after a saturation. Only the readouts of a
Look-Locker scan, which lower b, make it more.
"""

import numpy as np

from bss_gui.methods.quantities.estimates import (
    ENOUGH_SPARE,
    QUALITY,
    TINY,
    Blank,
    Estimates,
    Local,
    noise_level,
    variation,
)
from bss_gui.methods.quantities.rate_table import RateFit, RateTable
from bss_gui.methods.quantities.relaxation import T1, blank_lost_decays, judged, recovery_rates

PERFECT_DEPTH = 2.0
LEAST_DEPTH, MOST_DEPTH, MOST_LOOK_LOCKER_DEPTH = 0.7, 3.0, 12.0
AS_GOOD = 3.0  # Standard deviations of the noise, within which two fits cannot be told apart.


class InversionRecovery:
    quantities = (T1,)

    def __init__(self, times: np.ndarray, look_locker: bool) -> None:
        rates = recovery_rates(times)
        decays = np.exp(-np.outer(rates, times))
        # The last has no change of sign: a long T1 may not reach its null within the scan.
        signs = [np.where(times < first, -1.0, 1.0) for first in (*np.unique(times), np.inf)]
        perfect = 1 - PERFECT_DEPTH * decays
        self._most_depth = MOST_LOOK_LOCKER_DEPTH if look_locker else MOST_DEPTH
        deepest = 1 - self._most_depth * decays
        self._free = RateTable(rates, lambda v: (-signs[v] * decays, signs[v]), len(signs))
        self._possible = RateTable(rates, lambda v: (signs[v] * deepest, signs[v]), len(signs))
        self._perfect = RateTable(rates, lambda v: (signs[v] * perfect, None), len(signs))
        self._look_locker, self._second = look_locker, np.unique(times)[1]

    def fit(self, curves: np.ndarray, local: Local) -> Estimates:
        fit = self._signed_fit(curves, local)
        t1, depth = 1 / self._free.rate(fit), fit.a / (fit.b + TINY)
        if self._look_locker:
            t1 = t1 * (depth - 1)
        found = judged(self._free, fit, variation(curves), len(curves) - 3, local, t1=t1)
        blank_lost_decays(found, fit.a * np.exp(-self._second * self._free.rate(fit)), local)
        found.blank(
            (depth > self._most_depth) | (depth < LEAST_DEPTH) | (t1 <= 0), Blank.IMPOSSIBLE
        )
        return found

    def _signed_fit(self, curves: np.ndarray, local: Local) -> RateFit:
        """With the best signs that are physically possible.

        A few points fit several signs. Those of a perfect inversion win a tie, and also beat
        a recovery that is too shallow, if noise explains the difference.
        """
        fit = self._free.fit(curves, self._possible.search(curves).variant)
        if (freedom := len(curves) - 3) < ENOUGH_SPARE:
            other = self._free.fit(curves, self._perfect.search(curves).variant)
            noise = noise_level(fit.misfit, freedom, local) * (fit.a < LEAST_DEPTH * fit.b)
            slack = AS_GOOD * noise + 1e-3 * fit.b
            as_good = other.misfit <= fit.misfit + slack**2
            fit.take(other, as_good, as_good)
        return fit


def is_look_locker(times: np.ndarray, curves: np.ndarray) -> bool:
    """Whether most of these recoveries are deeper than an inversion alone can make them."""
    if len(set(times)) < 5:
        return False
    plain, corrected = (InversionRecovery(times, on).fit(curves, Local()) for on in (False, True))
    clear = (corrected.reasons["t1"] == 0) & (corrected.values[QUALITY] > 0.9)
    deeper = corrected.values["t1"] > 1.05 * plain.values["t1"]
    return bool(deeper[clear].sum() > 0.75 * clear.sum())
