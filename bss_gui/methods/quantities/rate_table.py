"""Least squares for y = a g(k) + b f with a, b >= 0, for many curves at once.

g is tabulated over log-spaced rates k. One matrix product scores a coarse subset of them, so no
starting value is needed, and Gauss-Newton steps along the table finish the fit. A model with a
second nonlinear parameter, such as a delay, has one variant of the table for each of its values.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np

from bss_gui.methods.quantities.estimates import TINY, squares

RATES, STRIDE = 289, 12  # Every 12th rate is scored, the first and the last among them.
MOST_PLAIN_CHANNELS = 24  # With more, curves are first projected onto what the table spans.
BASIS_CUT = 1e-6  # Of the largest singular value.
MOST_STEPS = 5

Shapes = Callable[[int], tuple[np.ndarray, np.ndarray | None]]
"""For a variant, g as (rates, channels), and f as (channels,) or None."""


@dataclass(eq=False)
class RateFit:
    """Each field has one value for each curve."""

    variant: np.ndarray
    place: np.ndarray  # In the table of rates, with a fraction.
    a: np.ndarray
    b: np.ndarray
    misfit: np.ndarray  # The sum of squared residuals.
    place_error: np.ndarray  # Standard errors, for noise of standard deviation 1.
    a_error: np.ndarray

    def take(self, other: "RateFit", where: np.ndarray, chosen: np.ndarray | slice) -> None:
        """Replace the curves at `where` with the other fit's `chosen` ones."""
        for item in fields(self):
            getattr(self, item.name)[where] = getattr(other, item.name)[chosen]


def log_rates(low: float, high: float) -> np.ndarray:
    return np.geomspace(low, high, RATES)


class RateTable:
    def __init__(self, rates: np.ndarray, shapes: Shapes, variants: int = 1) -> None:
        self.rates, self.variants, self._last = rates, variants, len(rates) - 1
        self._log_step = np.log(rates[1] / rates[0]) if self._last else 0.0
        self._basis = _basis(shapes, variants)
        tables, fixed = [], []
        for table, extra in map(shapes, range(variants)):
            tables.append(table @ self._basis)
            fixed.append(np.zeros(self._basis.shape[1]) if extra is None else extra @ self._basis)
        g, f = np.array(tables), np.array(fixed)
        d = np.gradient(g, axis=1, edge_order=2) if self._last else np.zeros_like(g)
        self._f_length = np.linalg.norm(f, axis=1) + TINY
        self._g, self._d, self._f = g, d, f / self._f_length[:, None]
        pairs = [(g, g), (g, d), (d, d), (g, self._f[:, None]), (d, self._f[:, None])]
        self._products = np.array([(one * other).sum(2) for one, other in pairs])

    def fit(self, curves: np.ndarray, variant: int | np.ndarray = 0) -> RateFit:
        """Curves (channels, n), with one variant for all or a known one for each."""
        y, power = curves.T @ self._basis, squares(curves)
        variants = np.full(len(y), variant)
        if isinstance(variant, int):
            place = self._scan(y, variant)[0]
        else:
            place = np.empty(len(y))
            for one in np.unique(variants):
                place[variants == one] = self._scan(y[variants == one], one)[0]
        return self._refined(y, power, variants, place)

    def search(self, curves: np.ndarray, stride: int = 1) -> RateFit:
        """With the best variant for each: every `stride`th is scored, then its neighbours."""
        y, power = curves.T @ self._basis, squares(curves)
        places, scores = np.array(
            [self._scan(y, v) for v in range(0, self.variants, stride)]
        ).T.swapaxes(0, 1)
        best = scores.argmax(1)
        found = self._refined(y, power, best * stride, places[np.arange(len(y)), best])
        for level in reversed(range(max(stride.bit_length() - 1, 1))):
            for moved in [found.variant + sign * 2**level for sign in (-1, 1)]:
                other = self._refined(y, power, moved.clip(0, self.variants - 1), found.place)
                better = other.misfit < found.misfit
                found.take(other, better, better)
        return found

    def rate(self, fit: RateFit) -> np.ndarray:
        return self.rates[0] * np.exp(self._log_step * fit.place)

    def rate_error(self, fit: RateFit, noise: np.ndarray) -> np.ndarray:
        """The standard error as a share of the rate."""
        return noise * fit.place_error * self._log_step

    def on_bound(self, fit: RateFit) -> np.ndarray:
        return (fit.place <= 0) | (fit.place >= self._last)

    def curves(self, fit: RateFit) -> np.ndarray:
        v, k = fit.variant, np.rint(fit.place).astype(np.intp)
        g = self._g[v, k] + (fit.place - k)[:, None] * self._d[v, k]
        return self._basis @ (fit.a * g.T + fit.b * self._f_length[v] * self._f[v].T)

    def _scan(self, y: np.ndarray, variant: int) -> tuple[np.ndarray, np.ndarray]:
        """The place and height of the peak of a parabola through the best three coarse scores."""
        gg, _, _, gf, _ = self._products[:, variant, ::STRIDE, None]
        length = np.sqrt(gg) + TINY
        along_g = (self._g[variant, ::STRIDE] / length) @ y.T
        scores = np.maximum(along_g, 0) ** 2
        if self._f[variant].any():
            along_f, cosine = y @ self._f[variant], gf / length
            a = (along_g - cosine * along_f) / np.maximum(1 - cosine**2, 1e-12)
            b = along_f - cosine * a
            both = (a * along_g + b * along_f) * ((a > 0) & (b > 0))
            scores = np.maximum(np.maximum(scores, both), np.maximum(along_f, 0) ** 2)
        best, curve = scores.argmax(0), np.arange(len(y))
        left, middle, right = (
            scores[(best + i).clip(0, len(scores) - 1), curve] for i in (-1, 0, 1)
        )
        inner = (best > 0) & (best < len(scores) - 1)
        shift = inner * (right - left) / (2 * (2 * middle - left - right) + TINY)
        return STRIDE * (best + shift), middle + shift * (right - left) / 4

    def _refined(
        self, y: np.ndarray, power: np.ndarray, variant: np.ndarray, place: np.ndarray
    ) -> RateFit:
        along_f = np.einsum("nr,nr->n", y, self._f[variant])
        found, aim = self._step(y, power, along_f, variant, place)
        moving = np.flatnonzero(aim != found.place)
        aim = aim[moving]
        for _ in range(MOST_STEPS):
            if not len(moving):
                break
            better, aim = self._step(
                y[moving], power[moving], along_f[moving], variant[moving], aim
            )
            found.take(better, moving, slice(None))
            moving, aim = moving[aim != better.place], aim[aim != better.place]
        return found

    def _step(
        self, y: np.ndarray, power: np.ndarray, yf: np.ndarray, v: np.ndarray, place: np.ndarray
    ) -> tuple[RateFit, np.ndarray]:
        """The fit within one rate of `place`, and where a Gauss-Newton step would go."""
        k = np.rint(place).astype(np.intp).clip(0, self._last)
        yg, yd = (np.einsum("nr,nr->n", y, table[v, k]) for table in (self._g, self._d))
        gg, gd, dd, gf, df = self._products[:, v, k]
        a = (yg - gf * yf) / np.maximum(gg - gf**2, 1e-12 * gg + TINY)
        both = (a > 0) & (yf - a * gf > 0)
        g_alone = ~both & (np.maximum(yg, 0) ** 2 >= gg * np.maximum(yf, 0) ** 2)
        a = np.where(both, a, g_alone * np.maximum(yg, 0) / (gg + TINY))
        b = ~g_alone * np.maximum(yf - a * gf, 0)
        # From here g and its derivative d lack the part that f can stand in for, where f is in use.
        gg_own = np.maximum(gg - ~g_alone * gf**2, 1e-12 * gg + TINY)
        gd_own = gd - ~g_alone * gf * df
        lean = gd_own / gg_own
        curvature = np.maximum(dd - ~g_alone * df**2 - lean * gd_own, 1e-12 * dd + TINY)
        slope = yd - a * gd - b * df
        full = (a > 0) * slope / (a * curvature + TINY)
        reached, aim = ((k + full.clip(-far, far)).clip(0, self._last) for far in (1, STRIDE))
        move = a * (reached - k)
        misfit = power - a * yg - b * yf - move * (2 * slope - move * curvature)
        fit = RateFit(
            variant=v.copy(),
            place=reached,
            a=np.maximum(a - move * lean, 0),
            b=~g_alone * np.maximum(b - move * (df - lean * gf), 0) / self._f_length[v],
            misfit=np.maximum(misfit, 1e-12 * power),
            place_error=1 / (a * np.sqrt(curvature) + TINY),
            a_error=np.sqrt(1 / gg_own + lean**2 / curvature),
        )
        return fit, aim


def _basis(shapes: Shapes, variants: int) -> np.ndarray:
    """Orthonormal columns that span every shape in the table."""
    count = shapes(0)[0].shape[1]
    if count <= MOST_PLAIN_CHANNELS or (variants > 1 and count <= 4 * MOST_PLAIN_CHANNELS):
        return np.eye(count)
    rows = []
    for table, extra in map(shapes, range(variants)):
        rows += [*table[:: 2 * STRIDE if variants > 1 else 3], *([] if extra is None else [extra])]
    unit = np.array(rows) / (np.linalg.norm(rows, axis=1, keepdims=True) + TINY)
    _, values, vectors = np.linalg.svd(unit, full_matrices=False)
    return vectors[values >= BASIS_CUT * values[0]].T
