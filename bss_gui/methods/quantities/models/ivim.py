"""Intravoxel incoherent motion (IVIM): S = S0 ((1 - f) exp(-b D) + f exp(-b D*)).

A grid search over D and D* gives starting values, and bounded Levenberg-Marquardt steps then refine
all curves at once. The parameters `p` have the shape (4, n). Their rows are the tissue amplitude
S0 (1 - f), the perfusion amplitude S0 f, log D and log D*.
"""

from collections.abc import Sequence

import numpy as np

from bss_gui.methods.quantities.estimates import (
    MAX_RELATIVE_ERROR,
    QUALITY,
    TINY,
    Blank,
    Estimates,
    Quantity,
    VoxelParameters,
    is_insignificant,
    r_squared,
    sum_of_squares,
    total_sum_of_squares,
)
from bss_gui.methods.quantities.exponential import MIN_R_SQUARED, ExponentialModel
from bss_gui.methods.quantities.models.adc import Shells
from bss_gui.methods.quantities.signal_model import Cite, FitContext

REFERENCE = (
    "D. Le Bihan et al. Separation of diffusion and perfusion in intravoxel incoherent motion MR "
    "imaging. Radiology 168(2), 497–505, 1988."
)
D_RANGE, D_STAR_RANGE = (5e-5, 4e-3), (5e-3, 0.5)  # mm²/s
MAX_PERFUSION_B_VALUE = 200  # s/mm². Above this, almost no signal from perfusion is left.
# The perfusion fraction can be 0, so a standard error this small is accepted whatever its value.
F_TOLERANCE = 0.05
MAX_ITERATIONS = 12
CONVERGENCE_TOLERANCE = 1e-3  # A fit stops when its residual changes by less than this fraction.
TISSUE, PERFUSION, LOG_D, LOG_D_STAR = range(4)  # The rows of `p`.


class IvimModel(ExponentialModel):
    name = "ivim"
    label = "IVIM"
    help = "Tissue diffusion, separated from perfusion in the capillaries."
    axis_kind = "b_value"
    min_axis_values = 4

    def rejection_reason(self, axis: Sequence[float]) -> str:
        if sum(b <= MAX_PERFUSION_B_VALUE for b in set(axis)) >= 2:
            return ""
        return f"IVIM needs two b-values up to {MAX_PERFUSION_B_VALUE} s/mm². Measure ADC instead."

    def fitter(self, context: FitContext) -> "IvimFitter":
        return IvimFitter(context.axis)

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        return (
            f"D, f and D* were fitted together to {len(context.axis)} images with b up to "
            f"{context.axis[-1]:.4g} s/mm², with the intravoxel incoherent motion model "
            f"[{cite(REFERENCE)}]."
        )


class IvimFitter:
    quantities = (
        Quantity("d", "D", "mm²/s"),
        Quantity("f", "f"),
        Quantity("d_star", "D*", "mm²/s"),
    )

    def __init__(self, b_values: np.ndarray) -> None:
        self._shells = Shells(b_values)
        self._b = self._shells.b_values[:, None]
        d_values, d_star_values = np.geomspace(2e-4, 3.5e-3, 12), np.geomspace(7e-3, 0.25, 6)
        self._grid = np.log([(d, d_star) for d in d_values for d_star in d_star_values])
        designs = np.exp(-self._b * np.exp(self._grid)[:, None])
        self._pseudoinverses, self._designs = np.linalg.pinv(designs), designs.transpose(0, 2, 1)
        bounds = np.r_[[[0, np.inf]] * 2, np.log([D_RANGE, D_STAR_RANGE])]
        self._lower, self._upper = bounds[:, :1], bounds[:, 1:]

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        means = self._shells.geometric_means(curves)
        scale = np.abs(means).max(0) + TINY
        y = means / scale
        p, rss = self._levenberg_marquardt(y, self._grid_search(y))
        tss, degrees_of_freedom = total_sum_of_squares(y), len(y) - 4
        s0 = p[TISSUE] + p[PERFUSION] + TINY
        f, quality = p[PERFUSION] / s0, r_squared(rss, tss)
        values = {"d": np.exp(p[LOG_D]), "f": f, "d_star": np.exp(p[LOG_D_STAR])}
        estimates = Estimates(lambda: scale * self._predict(p)[0], **values, quality=quality)
        noise = np.sqrt(rss / degrees_of_freedom) if degrees_of_freedom else np.zeros_like(rss)
        estimates.blank(is_insignificant(rss, tss, noise), Blank.NO_CHANGE)
        estimates.blank(quality < MIN_R_SQUARED, Blank.POOR_FIT)
        estimates.blank(not degrees_of_freedom, Blank.TOO_FEW, QUALITY)

        at_lower, at_upper = p <= self._lower, p >= self._upper
        estimates.blank(at_lower[TISSUE] | at_lower[LOG_D] | at_upper[LOG_D], Blank.ON_BOUND)
        d_star_on_bound = at_lower[PERFUSION] | at_lower[LOG_D_STAR] | at_upper[LOG_D_STAR]
        estimates.blank(d_star_on_bound, Blank.ON_BOUND, "d_star")
        # The slowest D* cannot be told apart from diffusion, so its amplitude is not perfusion.
        estimates.blank(at_lower[LOG_D_STAR] & ~at_lower[PERFUSION], Blank.ON_BOUND, "f")

        # The standard error of a logarithm is the relative error of its argument.
        hessian = self._normal_equations(p, y)[0] + 1e-12 * np.eye(4)
        errors = noise * np.sqrt(np.abs(np.linalg.inv(hessian).diagonal(0, 1, 2).T))
        estimates.blank(errors[LOG_D] > MAX_RELATIVE_ERROR, Blank.UNCERTAIN, "d")
        estimates.blank(errors[LOG_D_STAR] > MAX_RELATIVE_ERROR, Blank.UNCERTAIN, "d_star")
        f_uncertain = errors[PERFUSION] / s0 > np.maximum(MAX_RELATIVE_ERROR * f, F_TOLERANCE)
        estimates.blank(f_uncertain, Blank.UNCERTAIN, "f")
        self._shells.expand_to_channels(estimates, curves)
        return estimates

    def _grid_search(self, y: np.ndarray) -> np.ndarray:
        """The parameters at the best grid point whose two amplitudes are not negative."""
        amplitudes = self._pseudoinverses @ y
        explained = (amplitudes * (self._designs @ y)).sum(1) * (amplitudes >= 0).all(1)
        best = explained.argmax(0)
        best_amplitudes = amplitudes[best, :, np.arange(y.shape[1])].T
        return np.r_[np.maximum(best_amplitudes, 1e-3), self._grid[best].T]

    def _levenberg_marquardt(self, y: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Refine `p` in place, and return it with each curve's residual sum of squares."""
        rss, damping = sum_of_squares(y - self._predict(p)[0]), np.full(y.shape[1], 1e-3)
        active = np.arange(y.shape[1])
        for _ in range(MAX_ITERATIONS):
            hessian, gradient = self._normal_equations(p[:, active], y[:, active])
            hessian += (damping[active, None, None] * hessian + 1e-12) * np.eye(4)
            step = np.linalg.solve(hessian, gradient[..., None])[..., 0].T.clip(-1, 1)
            trial = np.clip(p[:, active] + step, self._lower, self._upper)
            reduction = rss[active] - sum_of_squares(y[:, active] - self._predict(trial)[0])
            better = reduction > 0
            p[:, active[better]] = trial[:, better]
            rss[active[better]] -= reduction[better]
            damping[active] *= np.where(better, 0.1, 10)
            active = active[np.abs(reduction) > CONVERGENCE_TOLERANCE * rss[active]]
        return p, np.maximum(rss, 0)

    def _predict(self, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The signal, (shells, n), and its two exponentials, (2, shells, n)."""
        decays = np.exp(-self._b * np.exp(p[LOG_D:, None]))
        return p[TISSUE] * decays[0] + p[PERFUSION] * decays[1], decays

    def _normal_equations(self, p: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """JᵀJ as (n, 4, 4) and Jᵀr as (n, 4). A parameter whose bound is active is held fixed."""
        fitted, decays = self._predict(p)
        jacobian = np.r_[decays, decays * -self._b * (p[:LOG_D] * np.exp(p[LOG_D:]))[:, None]]
        gradient = np.einsum("pcn,cn->pn", jacobian, y - fitted)
        free = ~(((p <= self._lower) & (gradient < 0)) | ((p >= self._upper) & (gradient > 0)))
        jacobian *= free[:, None]
        hessian = np.einsum("pcn,qcn->pqn", jacobian, jacobian) + ~free * np.eye(4)[..., None]
        return hessian.transpose(2, 0, 1), (gradient * free).T
