"""T2 and T2* from echoes; T1 from repetition times or flip angles."""

import numpy as np

from bss_gui.methods.quantities.estimates import (
    LARGEST_ERROR,
    QUALITY,
    SIGNIFICANT,
    Blank,
    Estimates,
    Local,
    Quantity,
    noise_level,
    r_squared,
    squares,
    variation,
)
from bss_gui.methods.quantities.rate_table import RateFit, RateTable, log_rates

T1 = Quantity("t1", "T1", "ms")
T1_RANGE = (10.0, 10_000.0)  # Milliseconds, for flip angles.
LEAST_QUALITY = 0.5
# Of the decay's value at the first echo. A higher plateau is fluid, and not noise.
FLOORS = np.r_[0, np.geomspace(0.002, 0.25, 48)]
FLOOR_GAIN = 4.0  # A floor is kept only if it explains this many times the noise's variance.
TAIL_EXCESS = 0.25  # Of the length of the residual.
ABOVE_NOISE = 3.0  # Standard deviations. Noise alone passes this in 1% of magnitudes.
B1_STEPS = np.geomspace(0.25, 2.5, 461)  # 0.5% apart.


def decay_rates(steps: np.ndarray) -> np.ndarray:
    """From a fall of 5% over the whole scan, to 1% being left at the second step."""
    return log_rates(0.05 / steps[-1], 4.6 / steps[steps > 0][0])


def recovery_rates(times: np.ndarray) -> np.ndarray:
    """From a third recovered by the last time, to 1% being left at the first."""
    return log_rates(0.4 / times[-1], 1 / max(times[0] / 4.6, times[-1] / 1000))


def judged(
    table: RateTable,
    fit: RateFit,
    total: np.ndarray,
    freedom: int,
    local: Local,
    **values: np.ndarray,
) -> Estimates:
    """The values, blank where the fit does not pin the rate down.

    `total` is the sum of squares that there was to explain, and `freedom` the number of
    channels less the number of parameters.
    """
    quality = r_squared(fit.misfit, total)
    found = Estimates(lambda: table.curves(fit), **values, quality=quality)
    found.blank(table.on_bound(fit), Blank.ON_BOUND)
    found.blank((fit.a <= 0) | (total <= 0), Blank.NO_CHANGE)
    found.blank(quality < LEAST_QUALITY, Blank.POOR_FIT)
    noise = noise_level(fit.misfit, freedom, local)
    found.blank(total - fit.misfit <= (SIGNIFICANT * noise) ** 2, Blank.NO_CHANGE)
    found.blank(table.rate_error(fit, noise) > LARGEST_ERROR, Blank.UNCERTAIN)
    found.blank(not freedom, Blank.TOO_FEW, QUALITY)
    if freedom:  # The divisor is the median of chi-squared, so that a median of these is unbiased.
        found.scatter = np.sqrt(fit.misfit / (freedom * (1 - 2 / (9 * freedom)) ** 3))
    return found


def blank_lost_decays(found: Estimates, second: np.ndarray, local: Local) -> None:
    """A decay that is lost in the noise by its second value would be fitted to that noise."""
    found.blank(second < ABOVE_NOISE * local.noise, Blank.ON_BOUND)


class EchoDecay:
    """hypot(a exp(-TE / T2), floor), the floor being the noise of a magnitude image."""

    def __init__(self, echo_times: np.ndarray, label: str) -> None:
        self.quantities = (Quantity("t2", label, "ms"),)
        self._times = echo_times - echo_times[0]
        rates = decay_rates(self._times)
        decays = np.exp(-np.outer(rates, self._times))
        floors = len(FLOORS) if len(set(echo_times)) > 4 else 1
        self._table = RateTable(rates, lambda v: (np.hypot(decays, FLOORS[v]), None), floors)

    def fit(self, curves: np.ndarray, local: Local) -> Estimates:
        table, fit = self._table, self._table.fit(curves)
        # The search is slow, and can only gain where the last echoes lie above the plain fit.
        tail = slice(-(len(curves) // 4 + 1), None)
        excess = (curves[tail] - table.curves(fit)[tail]).sum(0)
        is_lifted = excess > TAIL_EXCESS * np.sqrt(fit.misfit)
        low = np.flatnonzero(is_lifted & (curves[-1] < 1.5 * FLOORS[-1] * fit.a))
        if table.variants > 1 and len(low):
            floored = table.search(curves[:, low], stride=8)
            # A floor that the decay never reaches would only stand in for a second tissue.
            reached = np.exp(-self._times[-1] * table.rate(floored)) < FLOORS[floored.variant]
            gain = (fit.misfit[low] - floored.misfit) * (len(curves) - 3) / floored.misfit
            better = reached & (gain > FLOOR_GAIN)
            fit.take(floored, low[better], better)
        rate = table.rate(fit)
        found = judged(table, fit, variation(curves), len(curves) - 2, local, t2=1 / rate)
        blank_lost_decays(found, fit.a * np.exp(-rate * self._times[self._times > 0][0]), local)
        return found


class SaturationRecovery:
    """a (1 - exp(-TR / T1))."""

    quantities = (T1,)

    def __init__(self, times: np.ndarray) -> None:
        rates = recovery_rates(times)
        self._table = RateTable(rates, lambda _: (-np.expm1(-np.outer(rates, times)), None))

    def fit(self, curves: np.ndarray, local: Local) -> Estimates:
        fit = self._table.fit(curves)
        t1 = 1 / self._table.rate(fit)
        return judged(self._table, fit, variation(curves), len(curves) - 2, local, t1=t1)


def spoiled_echo(r1: np.ndarray, radians: np.ndarray, repetition_time: float) -> np.ndarray:
    """The steady state of a spoiled gradient echo. R1 is in the inverse of TR's unit."""
    kept = np.exp(-repetition_time * r1)
    return np.sin(radians) * (1 - kept) / (1 - np.cos(radians) * kept)


class FlipAngles:
    """The spoiled gradient echo at several angles, each scaled by B1 where there is a map."""

    quantities = (T1,)

    def __init__(self, degrees: np.ndarray, repetition_time: float, has_b1: bool) -> None:
        rates, scales = log_rates(1 / T1_RANGE[1], 1 / T1_RANGE[0]), B1_STEPS if has_b1 else [1]

        def shapes(variant: int) -> tuple[np.ndarray, None]:
            angles = scales[variant] * np.radians(degrees)
            return spoiled_echo(rates[:, None], angles, repetition_time), None

        self._table = RateTable(rates, shapes, len(scales))

    def fit(self, curves: np.ndarray, local: Local) -> Estimates:
        if local.b1 is None:
            fit = self._table.fit(curves)
        else:
            places = np.interp(np.nan_to_num(local.b1), B1_STEPS, np.arange(len(B1_STEPS)))
            fit = self._table.fit(curves, np.rint(places).astype(np.intp))
        # The best pair of angles gives equal signals, so a flat curve is no sign of noise here.
        t1, power = 1 / self._table.rate(fit), squares(curves)
        found = judged(self._table, fit, power, len(curves) - 2, local, t1=t1)
        # Air in a magnitude image is 2 standard deviations bright.
        noise = noise_level(fit.misfit, len(curves) - 2, local)
        found.blank(power / len(curves) < (SIGNIFICANT * noise) ** 2, Blank.NO_CHANGE)
        if local.b1 is not None:
            found.withhold(~((local.b1 >= B1_STEPS[0]) & (local.b1 <= B1_STEPS[-1])), Blank.NO_MAP)
        return found
