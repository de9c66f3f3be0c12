"""Patlak, Tofts and extended Tofts: C = Ktrans (Cp * exp(-kep t)) + vp Cp."""

import numpy as np

from bss_gui.methods.quantities.estimates import (
    LARGEST_ERROR,
    SIGNIFICANT,
    Blank,
    Estimates,
    Local,
    Quantity,
    r_squared,
    variation,
)
from bss_gui.methods.quantities.input_function import InputFunction
from bss_gui.methods.quantities.rate_table import RateTable, log_rates

KEP_RANGE = (0.005, 50.0)  # 1/min
KTRANS_ALLOWANCE = 0.02  # 1/min. Ktrans may be 0, so an error this small always passes.
DELAYS = np.arange(-12, 32.1, 0.5)  # Seconds. The artery may lie downstream of the tissue.
DELAY_STRIDE = 8
DELAY_GAIN = 0.02  # A delay for the whole scan must cut the misfit by this share.
SHORTEST_DELAY = 1.0  # Seconds. Less comes from drawing straight lines between the frames.
_QUANTITIES = (
    Quantity("ktrans", "Ktrans", "1/min"),
    Quantity("kep", "kep", "1/min"),
    Quantity("ve", "ve"),
    Quantity("vp", "vp"),
    Quantity("delay", "Delay", "s"),
)


class Kinetics:
    """Patlak has no backflux, and plain Tofts no plasma. A delay of None is fitted."""

    def __init__(
        self,
        seconds: np.ndarray,
        artery: InputFunction,
        *,
        backflux: bool,
        plasma: bool,
        delay: float | None,
    ) -> None:
        has = [True, backflux, backflux, plasma, delay is None]
        self.quantities = tuple(q for q, used in zip(_QUANTITIES, has, strict=True) if used)
        self._parameters, self._minutes = sum(has) - backflux, np.ptp(seconds) / 60
        self._delays = DELAYS if delay is None else np.array([delay])
        rates = log_rates(*KEP_RANGE) if backflux else np.zeros(1)
        leaked = artery.convolved(rates)

        def shapes(variant: int) -> tuple[np.ndarray, np.ndarray | None]:
            times = seconds - self._delays[variant]
            return leaked(times), artery.at(times) if plasma else None

        self._table, self._backflux = RateTable(rates, shapes, len(self._delays)), backflux

    def fit(self, curves: np.ndarray, local: Local) -> Estimates:
        table = self._table
        fit = table.search(curves, DELAY_STRIDE) if table.variants > 1 else table.fit(curves)
        total, kep = variation(curves), table.rate(fit)
        noise = np.sqrt(fit.misfit / (len(curves) - self._parameters))
        ve, delay = fit.a / kep, self._delays[fit.variant]
        values = {"ktrans": fit.a, "kep": kep, "ve": ve, "vp": fit.b, "delay": delay}
        found = Estimates(
            lambda: table.curves(fit),
            **{quantity.name: values[quantity.name] for quantity in self.quantities},
            quality=r_squared(fit.misfit, total),
        )
        found.blank(total - fit.misfit <= (SIGNIFICANT * noise) ** 2, Blank.NO_CHANGE)
        loose = noise * fit.a_error > np.maximum(LARGEST_ERROR * fit.a, KTRANS_ALLOWANCE)
        found.blank(loose, Blank.UNCERTAIN, "ktrans", "kep", "ve")
        found.blank(fit.b > 1.05, Blank.IMPOSSIBLE)
        if self._backflux:
            # Too slow a backflux to see leaves Ktrans standing. Too fast a one looks like plasma.
            found.blank(table.on_bound(fit), Blank.ON_BOUND, "kep", "ve")
            found.blank(table.on_bound(fit) & (fit.place > 0), Blank.ON_BOUND)
            # An error in the baseline mimics a slow backflux, and about doubles its uncertainty.
            error = table.rate_error(fit, noise) * (1 + np.exp(-kep * self._minutes))
            found.blank(error > LARGEST_ERROR, Blank.UNCERTAIN, "kep", "ve")
            found.blank(ve > 1, Blank.IMPOSSIBLE, "ve")
        if table.variants > 1:
            found.blank(np.isin(delay, DELAYS[[0, -1]]), Blank.ON_BOUND)
        return found

    def common_delay(self, curves: np.ndarray) -> float:
        """The delay that suits all these curves best, or 0 if that is about as good."""
        own = self._table.search(curves, DELAY_STRIDE)
        clear = own.misfit < 0.5 * variation(curves)
        if not clear.any():
            return 0.0
        variants = int(np.median(own.variant[clear])), int(np.abs(DELAYS).argmin())
        delayed, prompt = (self._table.fit(curves[:, clear], v).misfit for v in variants)
        is_better = np.median(delayed / prompt) < 1 - DELAY_GAIN
        delay = float(DELAYS[variants[0]])
        return delay if is_better and abs(delay) >= SHORTEST_DELAY else 0.0
