"""Separable nonlinear least squares for y = a g(k) + b f, with a, b >= 0, on many curves at once.

The rate k is the only nonlinear parameter, so g is tabulated at logarithmically spaced rates, as in
dictionary matching. One matrix product scores a coarse subset of the rates, which makes a starting
value unnecessary. Gauss-Newton steps along the table then refine the fit. A model with a second
nonlinear parameter, such as a delay, has one "variant" of the table for each value of it.

In the code, d is the derivative of g along the table, and a name made of two letters, such as `gf`
or `yd`, is the inner product of those two vectors. y is a measured curve, v indexes the variants,
and k indexes the rates. The stored f has unit length.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import ArrayLike

from bss_gui.methods.quantities.estimates import TINY, sum_of_squares

# The coarse search scores every 12th rate. The count makes that include the first and the last.
RATE_COUNT, COARSE_STRIDE = 289, 12
# Longer curves are first projected onto the table's leading singular vectors, which is faster.
MAX_UNPROJECTED_CHANNELS = 24
SINGULAR_VALUE_CUTOFF = 1e-6  # As a fraction of the largest singular value.
MAX_ITERATIONS = 5

BasisFunctions = Callable[[int], tuple[np.ndarray, np.ndarray | None]]
"""Takes a variant's index. Returns g as (rates, channels), and f as (channels,) or None."""


@dataclass(eq=False)
class RateFit:
    """The fits of n curves. Every field has the shape (n,)."""

    variant: np.ndarray
    index: np.ndarray  # The fractional position in the table of rates.
    a: np.ndarray
    b: np.ndarray
    rss: np.ndarray  # The residual sum of squares.
    index_error: np.ndarray  # This and `a_error` are standard errors for noise with an SD of 1.
    a_error: np.ndarray

    def update(self, targets: np.ndarray, other: "RateFit", selection: np.ndarray | slice) -> None:
        """Overwrite the fits at `targets` with the `selection` fits of `other`."""
        for item in fields(self):
            getattr(self, item.name)[targets] = getattr(other, item.name)[selection]


def log_rates(low: float, high: float) -> np.ndarray:
    return np.geomspace(low, high, RATE_COUNT)


class RateTable:
    """A tabulated model. `rates` comes from `log_rates`, or has one entry for a linear model."""

    def __init__(self, rates: np.ndarray, functions: BasisFunctions, variants: int = 1) -> None:
        self.rates, self.variants, self._last_index = rates, variants, len(rates) - 1
        self._log_step = np.log(rates[1] / rates[0]) if self._last_index else 0.0
        self._subspace = _subspace(functions, variants)
        g: np.ndarray = np.empty((variants, len(rates), self._subspace.shape[1]))
        f = np.zeros((variants, self._subspace.shape[1]))
        for variant, (variant_g, variant_f) in enumerate(map(functions, range(variants))):
            g[variant] = variant_g @ self._subspace
            if variant_f is not None:
                f[variant] = variant_f @ self._subspace
        d = np.gradient(g, axis=1, edge_order=2) if self._last_index else np.zeros_like(g)
        self._f_norm = np.linalg.norm(f, axis=1) + TINY
        # g and d are (variants, rates, rank), and f is (variants, rank), in the subspace's basis.
        self._g, self._d, self._f = g, d, f / self._f_norm[:, None]
        pairs = [(g, g), (g, d), (d, d), (g, self._f[:, None]), (d, self._f[:, None])]
        self._inner_products = np.array([(left * right).sum(2) for left, right in pairs])

    def fit(self, curves: np.ndarray, variant: int | np.ndarray = 0) -> RateFit:
        """Fit curves (channels, n), with one variant for all of them or a given one for each."""
        y, yy = curves.T @ self._subspace, sum_of_squares(curves)
        variants = np.full(len(y), variant)
        if isinstance(variant, int):
            index = self._coarse_search(y, variant)[0]
        else:
            index = np.empty(len(y))
            for value in np.unique(variants):
                index[variants == value] = self._coarse_search(y[variants == value], value)[0]
        return self._refine(y, yy, variants, index)

    def fit_best_variant(self, curves: np.ndarray, stride: int = 1) -> RateFit:
        """Fit curves (channels, n) and choose the variant of each.

        Every `stride`th variant is scored, and the best one's neighbours are then bisected.
        """
        y, yy = curves.T @ self._subspace, sum_of_squares(curves)
        coarse = [self._coarse_search(y, variant) for variant in range(0, self.variants, stride)]
        indices, scores = np.array(coarse).T.swapaxes(0, 1)
        best = scores.argmax(1)
        fit = self._refine(y, yy, best * stride, indices[np.arange(len(y)), best])
        steps = [2**level for level in reversed(range(max(stride.bit_length() - 1, 1)))]
        self.try_neighbours(curves, fit, steps, 0, self.variants - 1)
        return fit

    def try_neighbours(
        self,
        curves: np.ndarray,
        fit: RateFit,
        steps: Iterable[int],
        first: ArrayLike,
        last: ArrayLike,
    ) -> None:
        """For each step, move each fit by that many variants if that improves it, within bounds."""
        y, yy = curves.T @ self._subspace, sum_of_squares(curves)
        for step in steps:
            for neighbour in (fit.variant - step, fit.variant + step):
                trial = self._refine(y, yy, np.clip(neighbour, first, last), fit.index)
                better = trial.rss < fit.rss
                fit.update(better, trial, better)

    def rate(self, fit: RateFit) -> np.ndarray:
        return self.rates[0] * np.exp(self._log_step * fit.index)

    def rate_error(self, fit: RateFit, noise: np.ndarray) -> np.ndarray:
        """The relative standard error of each rate, for noise with this standard deviation."""
        return noise * fit.index_error * self._log_step

    def on_bound(self, fit: RateFit) -> np.ndarray:
        return (fit.index <= 0) | (fit.index >= self._last_index)

    def curves(self, fit: RateFit) -> np.ndarray:
        """The fitted curves, (channels, n)."""
        v, k = fit.variant, np.rint(fit.index).astype(np.intp)
        g = self._g[v, k] + (fit.index - k)[:, None] * self._d[v, k]
        return self._subspace @ (fit.a * g.T + fit.b * self._f_norm[v] * self._f[v].T)

    def _coarse_search(self, y: np.ndarray, variant: int) -> tuple[np.ndarray, np.ndarray]:
        """The index and score of the peak of a parabola through each curve's best three scores.

        A score is the sum of squares that the non-negative linear fit at that rate explains.
        """
        gg, _, _, gf, _ = self._inner_products[:, variant, ::COARSE_STRIDE, None]
        g_norm = np.sqrt(gg) + TINY
        g_projection = (self._g[variant, ::COARSE_STRIDE] / g_norm) @ y.T
        scores = np.maximum(g_projection, 0) ** 2
        if self._f[variant].any():
            f_projection, cosine = y @ self._f[variant], gf / g_norm
            a = (g_projection - cosine * f_projection) / np.maximum(1 - cosine**2, 1e-12)
            b = f_projection - cosine * a
            two_term_scores = (a * g_projection + b * f_projection) * ((a > 0) & (b > 0))
            np.maximum(scores, two_term_scores, out=scores)
            np.maximum(scores, np.maximum(f_projection, 0) ** 2, out=scores)
        best, columns = scores.argmax(0), np.arange(len(y))
        neighbourhood = np.clip([best - 1, best, best + 1], 0, len(scores) - 1)
        left, middle, right = scores[neighbourhood, columns]
        is_interior = (best > 0) & (best < len(scores) - 1)
        shift = is_interior * (right - left) / (2 * (2 * middle - left - right) + TINY)
        return COARSE_STRIDE * (best + shift), middle + shift * (right - left) / 4

    def _refine(
        self, y: np.ndarray, yy: np.ndarray, variant: np.ndarray, index: np.ndarray
    ) -> RateFit:
        """Iterate from `index` on the curves that have not yet converged."""
        yf = np.einsum("nr,nr->n", y, self._f[variant])
        fit, target = self._gauss_newton_step(y, yy, yf, variant, index)
        active = np.flatnonzero(target != fit.index)
        target = target[active]
        for _ in range(MAX_ITERATIONS):
            if not len(active):
                break
            step, target = self._gauss_newton_step(
                y[active], yy[active], yf[active], variant[active], target
            )
            fit.update(active, step, slice(None))
            active, target = active[target != step.index], target[target != step.index]
        return fit

    def _gauss_newton_step(
        self, y: np.ndarray, yy: np.ndarray, yf: np.ndarray, v: np.ndarray, index: np.ndarray
    ) -> tuple[RateFit, np.ndarray]:
        """Linearise g at the table entry nearest to `index`, in the variants `v`.

        Returns:
            The best fit within one entry, where the linearisation is accurate, and the index that
            a longer step would reach. The two indices are equal once a curve has converged.
        """
        k = np.rint(index).astype(np.intp).clip(0, self._last_index)
        yg, yd = (np.einsum("nr,nr->n", y, table[v, k]) for table in (self._g, self._d))
        gg, gd, dd, gf, df = self._inner_products[:, v, k]
        # Non-negative least squares in two variables uses both terms, g alone or f alone.
        a = (yg - gf * yf) / np.maximum(gg - gf**2, 1e-12 * gg + TINY)
        uses_both = (a > 0) & (yf - a * gf > 0)
        g_alone = ~uses_both & (np.maximum(yg, 0) ** 2 >= gg * np.maximum(yf, 0) ** 2)
        a = np.where(uses_both, a, g_alone * np.maximum(yg, 0) / (gg + TINY))
        may_use_f = ~g_alone  # Multiplying by this mask zeroes the terms of f in the other fits.
        b = may_use_f * np.maximum(yf - a * gf, 0)
        # Where f is in use, it is projected out of g and d. Then g is projected out of d.
        gg_projected = np.maximum(gg - may_use_f * gf**2, 1e-12 * gg + TINY)
        gd_projected = gd - may_use_f * gf * df
        d_along_g = gd_projected / gg_projected
        curvature = np.maximum(dd - may_use_f * df**2 - d_along_g * gd_projected, 1e-12 * dd + TINY)
        # `slope` and `curvature` describe the residual as a parabola in the weight of d.
        slope = yd - a * gd - b * df
        full_step = (a > 0) * slope / (a * curvature + TINY)
        new_index = (k + full_step.clip(-1, 1)).clip(0, self._last_index)
        target = (k + full_step.clip(-COARSE_STRIDE, COARSE_STRIDE)).clip(0, self._last_index)
        # The step adds this multiple of d to the curve, so a, b and the residual are updated.
        d_weight = a * (new_index - k)
        rss = yy - a * yg - b * yf - d_weight * (2 * slope - d_weight * curvature)
        fit = RateFit(
            variant=v.copy(),
            index=new_index,
            a=np.maximum(a - d_weight * d_along_g, 0),
            b=may_use_f * np.maximum(b - d_weight * (df - d_along_g * gf), 0) / self._f_norm[v],
            rss=np.maximum(rss, 1e-12 * yy),
            index_error=1 / (a * np.sqrt(curvature) + TINY),
            a_error=np.sqrt(1 / gg_projected + d_along_g**2 / curvature),
        )
        return fit, target


def _subspace(functions: BasisFunctions, variants: int) -> np.ndarray:
    """Orthonormal columns, (channels, rank), that span every curve in the table."""
    channels = functions(0)[0].shape[1]
    # Several variants span more directions, so projecting pays off only for longer curves.
    if channels <= MAX_UNPROJECTED_CHANNELS * (4 if variants > 1 else 1):
        return np.eye(channels)
    rows = []
    for g, f in map(functions, range(variants)):
        # Neighbouring rates give nearly the same curve, so a subset of them spans the rest.
        rows += [*g[:: 2 * COARSE_STRIDE if variants > 1 else 3], *([] if f is None else [f])]
    unit_rows = np.array(rows) / (np.linalg.norm(rows, axis=1, keepdims=True) + TINY)
    _, singular_values, vectors = np.linalg.svd(unit_rows, full_matrices=False)
    return vectors[singular_values >= SINGULAR_VALUE_CUTOFF * singular_values[0]].T
