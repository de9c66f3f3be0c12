"""Refining the sources from an initial guess, by preconditioned L-BFGS on the likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.mcca.likelihood import Likelihood

# Pooling the cells' powers smooths away poor local minima. The last rounds use the exact objective.
POOLING_BY_ROUND = (0.02, 0.02, 0.0, 0.0)
STEPS = 20


@dataclass(frozen=True, eq=False)
class FreeForm:
    """A parameterisation in which each source is any combination of the features.

    A parameterisation turns its parameters into unmixing rows, and converts the gradient (`slope`)
    and the Hessians (`curvatures`) with respect to the rows into those with respect to its
    parameters.
    """

    start: np.ndarray  # (n, d)

    def rows(self, parameters: np.ndarray) -> np.ndarray:
        return parameters

    def slope(self, parameters: np.ndarray, by_rows: np.ndarray) -> np.ndarray:
        return by_rows

    def curvatures(self, parameters: np.ndarray, by_rows: np.ndarray) -> np.ndarray:
        return by_rows


@dataclass(frozen=True, eq=False)
class PostNonlinearForm:
    """A parameterisation in which one function linearises each channel and a matrix unmixes them.

    The parameters are a single row: the flattened matrix, and then each channel's weights on its
    basis.
    """

    bases: np.ndarray  # (channels, functions, d). Each channel's first function is linear.
    linear: np.ndarray  # (n, d): the sources to start from.

    @property
    def start(self) -> np.ndarray:
        identity = np.zeros(self.bases.shape[:2])
        identity[:, 0] = 1
        return np.append(self.linear @ np.linalg.pinv(self.bases[:, 0]), identity)[None]

    def rows(self, parameters: np.ndarray) -> np.ndarray:
        return np.matmul(*self._factors(parameters))

    def slope(self, parameters: np.ndarray, by_rows: np.ndarray) -> np.ndarray:
        return np.einsum("ipd,id->p", self._derivatives(parameters), by_rows)[None]

    def curvatures(self, parameters: np.ndarray, by_rows: np.ndarray) -> np.ndarray:
        derivatives = self._derivatives(parameters)
        return (derivatives @ by_rows @ derivatives.mT).sum(0, keepdims=True)

    def _factors(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n = len(self.bases)
        matrix, weights = (part.reshape(n, -1) for part in np.split(parameters[0], [n * n]))
        return matrix, np.einsum("jk,jkd->jd", weights, self.bases)

    def _derivatives(self, parameters: np.ndarray) -> np.ndarray:
        """The derivative of each row with respect to each parameter, as (n, parameters, d)."""
        matrix, curves = self._factors(parameters)
        n, d = curves.shape
        by_matrix = (np.eye(n)[:, :, None, None] * curves).reshape(n, -1, d)
        by_weights = (matrix[:, :, None, None] * self.bases).reshape(n, -1, d)
        return np.concatenate([by_matrix, by_weights], axis=1)


Form = FreeForm | PostNonlinearForm


def refine(likelihood: Likelihood, form: Form, *, skip_pooling: bool = False) -> np.ndarray:
    """Unit rows (n, d) at the local minimum nearest the start. `skip_pooling` halves the work."""
    parameters, rounds = form.start, POOLING_BY_ROUND[2 if skip_pooling else 0 :]
    for done, pooling in enumerate(rounds):
        tick = partial(report_progress, done / len(rounds), "Refining the sources")
        parameters = _descend(replace(likelihood, pooling=pooling), form, parameters, tick)
    return _unit(form.rows(parameters))[0]


def _descend(
    likelihood: Likelihood, form: Form, start: np.ndarray, tick: Callable[[], None]
) -> np.ndarray:
    """Run one round of L-BFGS, in coordinates where the Hessian is nearly the identity."""
    from scipy.optimize import minimize

    rows, lengths = _unit(form.rows(start))
    cofactors, determinants = likelihood.jacobian_terms(rows)
    if likelihood.sample_weights @ np.sign(determinants) < 0:
        likelihood = replace(likelihood, determinant_sign=-1)
    curvatures = []
    for row, length, own in zip(rows, lengths, cofactors, strict=True):
        tick()
        curvatures.append(likelihood.curvature(row, own, determinants) / length**2)
    frames = _inverse_roots(form.curvatures(start, np.array(curvatures)))

    def moved(step: np.ndarray) -> np.ndarray:
        return start + np.einsum("ijk,ik->ij", frames, step.reshape(start.shape))

    def value_and_slope(step: np.ndarray) -> tuple[float, np.ndarray]:
        tick()
        parameters = moved(step)
        rows, lengths = _unit(form.rows(parameters))
        value, slope = likelihood(rows)
        slope = (slope - rows * (slope * rows).sum(1, keepdims=True)) / lengths
        return value, np.einsum("ijk,ij->ik", frames, form.slope(parameters, slope)).ravel()

    options = {"maxiter": STEPS, "maxfun": 2 * STEPS, "ftol": 1e-6, "gtol": 1e-4}
    origin = np.zeros(start.size)
    return moved(minimize(value_and_slope, origin, jac=True, method="L-BFGS-B", options=options).x)


def _inverse_roots(curvatures: np.ndarray) -> np.ndarray:
    """For each matrix, a regularised inverse square root to use as a preconditioner."""
    sizes, axes = np.linalg.eigh(curvatures)
    return axes / np.sqrt(np.maximum(sizes, 0) + 1e-5 * sizes.mean(1, keepdims=True))[:, None]


def _unit(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / lengths, lengths
