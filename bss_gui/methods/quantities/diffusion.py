"""The apparent diffusion coefficient, and intravoxel incoherent motion (IVIM)."""

import numpy as np

from bss_gui.methods.quantities.estimates import (
    LARGEST_ERROR,
    QUALITY,
    SIGNIFICANT,
    TINY,
    Blank,
    Estimates,
    Local,
    Quantity,
    r_squared,
    squares,
    variation,
)
from bss_gui.methods.quantities.rate_table import RateTable
from bss_gui.methods.quantities.relaxation import (
    LEAST_QUALITY,
    blank_lost_decays,
    decay_rates,
    judged,
)

SHELL_WIDTH = 0.03  # Scanners state b-values that differ this much from one direction to the next.
D_RANGE, D_STAR_RANGE = (5e-5, 4e-3), (5e-3, 0.5)  # mm²/s
F_ALLOWANCE = 0.05  # A perfusion fraction may be 0, so an error this small always passes.
IVIM_STEPS = 12


class Shells:
    """Channels of one b-value. Their geometric mean does not depend on how the tissue lies."""

    def __init__(self, b_values: np.ndarray) -> None:
        self.of_channel = np.r_[0, np.cumsum(np.diff(b_values) > SHELL_WIDTH * b_values[1:])]
        members = self.of_channel == np.arange(self.of_channel[-1] + 1)[:, None]
        self._mean = members / members.sum(1, keepdims=True)
        self.b_values = self._mean @ b_values

    def averaged(self, curves: np.ndarray) -> np.ndarray:
        if len(self.b_values) == len(curves):
            return curves
        plain = self._mean @ curves
        # One direction that noise or rounding took to 0 must not take the whole shell with it.
        least = np.maximum(0.05 * plain[self.of_channel], TINY)
        return np.exp(self._mean @ np.log(np.maximum(curves, least))) * (plain > 0)

    def spread(self, found: Estimates, curves: np.ndarray) -> Estimates:
        """The estimates with their fit and its quality over all channels."""
        if len(self.b_values) < len(curves):
            fitted = found.curves()[self.of_channel]
            found.curves = lambda: fitted
            found.values[QUALITY] = r_squared(squares(curves - fitted), variation(curves))
            found.reasons[QUALITY][:] = 0
        return found


class Adc:
    """a exp(-b ADC)."""

    quantities = (Quantity("adc", "ADC", "mm²/s"),)

    def __init__(self, b_values: np.ndarray) -> None:
        self._shells = Shells(b_values)
        steps = self._shells.b_values - self._shells.b_values[0]
        rates, self._first_step = decay_rates(steps), steps[1]
        self._table = RateTable(rates, lambda _: (np.exp(-np.outer(rates, steps)), None))

    def fit(self, curves: np.ndarray, local: Local) -> Estimates:
        means = self._shells.averaged(curves)
        fit = self._table.fit(means)
        adc = self._table.rate(fit)
        found = judged(self._table, fit, variation(means), len(means) - 2, local, adc=adc)
        blank_lost_decays(found, fit.a * np.exp(-adc * self._first_step), local)
        return self._shells.spread(found, curves)


class Ivim:
    """S0 ((1 - f) exp(-b D) + f exp(-b D*)): a grid, then Levenberg-Marquardt on all at once."""

    quantities = (
        Quantity("d", "D", "mm²/s"),
        Quantity("f", "f"),
        Quantity("d_star", "D*", "mm²/s"),
    )

    def __init__(self, b_values: np.ndarray) -> None:
        self._shells = Shells(b_values)
        self._b = self._shells.b_values[:, None]
        slow, fast = np.geomspace(2e-4, 3.5e-3, 12), np.geomspace(7e-3, 0.25, 6)
        self._grid = np.log([(d, d_star) for d in slow for d_star in fast])
        designs = np.exp(-self._b * np.exp(self._grid)[:, None])
        self._solvers, self._designs = np.linalg.pinv(designs), designs.transpose(0, 2, 1)
        limits = np.r_[[[0, np.inf]] * 2, np.log([D_RANGE, D_STAR_RANGE])]
        self._low, self._high = limits[:, :1], limits[:, 1:]

    def fit(self, curves: np.ndarray, local: Local) -> Estimates:
        means = self._shells.averaged(curves)
        scale = np.abs(means).max(0) + TINY
        y = means / scale
        p, misfit = self._descended(y, self._start(y))
        total, freedom = variation(y), len(y) - 4
        s0 = p[0] + p[1] + TINY
        f, quality = p[1] / s0, r_squared(misfit, total)
        found = Estimates(
            lambda: scale * self._model(p)[0],
            d=np.exp(p[2]),
            f=f,
            d_star=np.exp(p[3]),
            quality=quality,
        )
        noise = np.sqrt(misfit / freedom) if freedom else np.zeros_like(misfit)
        normal = self._normal(p, y)[0] + 1e-12 * np.eye(4)
        errors = noise * np.sqrt(np.abs(np.linalg.inv(normal).diagonal(0, 1, 2).T))
        low, high = p <= self._low, p >= self._high
        found.blank(total - misfit <= (SIGNIFICANT * noise) ** 2, Blank.NO_CHANGE)
        found.blank(quality < LEAST_QUALITY, Blank.POOR_FIT)
        found.blank(low[0] | low[2] | high[2], Blank.ON_BOUND)
        found.blank(low[1] | low[3] | high[3], Blank.ON_BOUND, "d_star")
        found.blank(low[3] & ~low[1], Blank.ON_BOUND, "f")
        found.blank(errors[2] > LARGEST_ERROR, Blank.UNCERTAIN, "d")
        found.blank(errors[3] > LARGEST_ERROR, Blank.UNCERTAIN, "d_star")
        loose = errors[1] / s0 > np.maximum(LARGEST_ERROR * f, F_ALLOWANCE)
        found.blank(loose, Blank.UNCERTAIN, "f")
        found.blank(not freedom, Blank.TOO_FEW, QUALITY)
        return self._shells.spread(found, curves)

    def _start(self, y: np.ndarray) -> np.ndarray:
        """The two amplitudes, log D and log D*, as (4, n)."""
        amplitudes = self._solvers @ y
        scores = (amplitudes * (self._designs @ y)).sum(1) * (amplitudes >= 0).all(1)
        best = scores.argmax(0)
        chosen = amplitudes[best, :, np.arange(y.shape[1])].T
        return np.r_[np.maximum(chosen, 1e-3), self._grid[best].T]

    def _descended(self, y: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        misfit, damping = squares(y - self._model(p)[0]), np.full(y.shape[1], 1e-3)
        active = np.arange(y.shape[1])
        for _ in range(IVIM_STEPS):
            normal, gradient = self._normal(p[:, active], y[:, active])
            normal += (damping[active, None, None] * normal + 1e-12) * np.eye(4)
            step = np.linalg.solve(normal, gradient[..., None])[..., 0].T.clip(-1, 1)
            tried = np.clip(p[:, active] + step, self._low, self._high)
            gain = misfit[active] - squares(y[:, active] - self._model(tried)[0])
            better = gain > 0
            p[:, active[better]] = tried[:, better]
            misfit[active[better]] -= gain[better]
            damping[active] *= np.where(better, 0.1, 10)
            active = active[np.abs(gain) > 1e-3 * misfit[active]]
        return p, np.maximum(misfit, 0)

    def _model(self, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        decays = np.exp(-self._b * np.exp(p[2:, None]))
        return p[0] * decays[0] + p[1] * decays[1], decays

    def _normal(self, p: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """J'J as (n, 4, 4) and J'r as (n, 4), without a parameter that presses on its bound."""
        fitted, decays = self._model(p)
        jacobian = np.r_[decays, decays * -self._b * (p[:2] * np.exp(p[2:]))[:, None]]
        gradient = np.einsum("pcn,cn->pn", jacobian, y - fitted)
        free = ~(((p <= self._low) & (gradient < 0)) | ((p >= self._high) & (gradient > 0)))
        jacobian *= free[:, None]
        normal = np.einsum("pcn,qcn->pqn", jacobian, jacobian) + ~free * np.eye(4)[..., None]
        return normal.transpose(2, 0, 1), (gradient * free).T
