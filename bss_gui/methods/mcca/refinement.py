"""Refining the sources from an initial guess, by preconditioned L-BFGS on the likelihood.

The results are unmixing rows, which multiply the whitened mixtures or features to give the sources.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.mcca.diagonalise import linear_rotation
from bss_gui.methods.mcca.features import FeatureSpace, channel_bases
from bss_gui.methods.mcca.likelihood import Likelihood, kernel_likelihood, linear_likelihood
from bss_gui.methods.mcca.mixtures import Mixtures

# `Likelihood.pooling` smooths away poor local minima. The last rounds use the exact objective.
POOLING_BY_ROUND = (0.02, 0.02, 0.0, 0.0)
# The limit on L-BFGS iterations in each round.
MAX_ITERATIONS = 20
# With more sources than this, refinement skips its first rounds to save time.
MANY_SOURCES = 24
MIN_REFINED_SAMPLES = 24_576
# The budget of refinement, as the number of sources times the number of samples.
REFINED_VALUES = 1 << 19


@dataclass(frozen=True, eq=False)
class FreeForm:
    """A parameterisation in which each source is any combination of the features.

    A parameterisation turns its parameters into unmixing rows. It also applies the chain rule, to
    convert the gradient (n, d) and the Hessians (n, d, d) with respect to the rows into those with
    respect to its parameters.
    """

    start: np.ndarray  # (n, d)

    def rows(self, parameters: np.ndarray) -> np.ndarray:
        return parameters

    def gradient(self, parameters: np.ndarray, row_derivatives: np.ndarray) -> np.ndarray:
        return row_derivatives

    def curvatures(self, parameters: np.ndarray, row_derivatives: np.ndarray) -> np.ndarray:
        return row_derivatives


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

    def gradient(self, parameters: np.ndarray, row_derivatives: np.ndarray) -> np.ndarray:
        return np.einsum("ipd,id->p", self._derivatives(parameters), row_derivatives)[None]

    def curvatures(self, parameters: np.ndarray, row_derivatives: np.ndarray) -> np.ndarray:
        derivatives = self._derivatives(parameters)
        return (derivatives @ row_derivatives @ derivatives.mT).sum(0, keepdims=True)

    def _factors(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        n = len(self.bases)
        matrix, weights = (part.reshape(n, -1) for part in np.split(parameters[0], [n * n]))
        return matrix, np.einsum("jk,jkd->jd", weights, self.bases)

    def _derivatives(self, parameters: np.ndarray) -> np.ndarray:
        """The derivative of each row with respect to each parameter, as (n, parameters, d)."""
        matrix, curves = self._factors(parameters)
        n, d = curves.shape
        matrix_derivatives = (np.eye(n)[:, :, None, None] * curves).reshape(n, -1, d)
        weight_derivatives = (matrix[:, :, None, None] * self.bases).reshape(n, -1, d)
        return np.concatenate([matrix_derivatives, weight_derivatives], axis=1)


Form = FreeForm | PostNonlinearForm


def refine(likelihood: Likelihood, form: Form, *, skip_pooling: bool = False) -> np.ndarray:
    """Unit rows (n, d) at the local minimum nearest the start. `skip_pooling` halves the work."""
    parameters = form.start
    rounds = POOLING_BY_ROUND[2:] if skip_pooling else POOLING_BY_ROUND
    for done, pooling in enumerate(rounds):
        report_step = partial(report_progress, done / len(rounds), "Refining the sources")
        parameters = _minimise(replace(likelihood, pooling=pooling), form, parameters, report_step)
    return _normalise_rows(form.rows(parameters))[0]


def _minimise(
    likelihood: Likelihood, form: Form, start: np.ndarray, report_step: Callable[[], None]
) -> np.ndarray:
    """Run one round of L-BFGS, in coordinates where the Hessian is nearly the identity."""
    from scipy.optimize import minimize

    rows, lengths = _normalise_rows(form.rows(start))
    cofactors, determinants = likelihood.jacobian_terms(rows)
    if likelihood.sample_weights @ np.sign(determinants) < 0:
        likelihood = replace(likelihood, determinant_sign=-1)
    curvatures = []
    for row, length, row_cofactors in zip(rows, lengths, cofactors, strict=True):
        report_step()
        curvatures.append(likelihood.curvature(row, row_cofactors, determinants) / length**2)
    # Each preconditioner is a regularised inverse square root of a Hessian.
    eigenvalues, eigenvectors = np.linalg.eigh(form.curvatures(start, np.array(curvatures)))
    eigenvalues = np.maximum(eigenvalues, 0) + 1e-5 * eigenvalues.mean(1, keepdims=True)
    preconditioners = eigenvectors / np.sqrt(eigenvalues)[:, None]

    def parameters_at(step: np.ndarray) -> np.ndarray:
        return start + np.einsum("ijk,ik->ij", preconditioners, step.reshape(start.shape))

    def value_and_gradient(step: np.ndarray) -> tuple[float, np.ndarray]:
        report_step()
        parameters = parameters_at(step)
        rows, lengths = _normalise_rows(form.rows(parameters))
        value, gradient = likelihood(rows)
        # This is the chain rule for the normalisation: a row's length does not affect the value.
        gradient = (gradient - rows * (gradient * rows).sum(1, keepdims=True)) / lengths
        gradient = form.gradient(parameters, gradient)
        return value, np.einsum("ijk,ij->ik", preconditioners, gradient).ravel()

    options = {"maxiter": MAX_ITERATIONS, "maxfun": 2 * MAX_ITERATIONS, "ftol": 1e-6, "gtol": 1e-4}
    origin = np.zeros(start.size)
    minimum = minimize(value_and_gradient, origin, jac=True, method="L-BFGS-B", options=options)
    return parameters_at(minimum.x)


def _normalise_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / lengths, lengths


def refined_rows(mixtures: Mixtures, rotation: np.ndarray, fraction: float = 1) -> np.ndarray:
    """Refine a linear solution by maximum likelihood, on `fraction` of the usual samples."""
    # Each step costs n² per sample, so many sources get fewer samples and fewer rounds.
    n = len(rotation)
    subset = mixtures.first(int(fraction * max(REFINED_VALUES // n, MIN_REFINED_SAMPLES)))
    likelihood = linear_likelihood(subset.white, subset.layout)
    return refine(likelihood, FreeForm(rotation), skip_pooling=n > MANY_SOURCES)


def post_nonlinear_rows(
    space: FeatureSpace, initial_sources: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a post-nonlinear model from the sources `initial_sources` (n, samples).

    Returns two sets of rows (n, d): linear MCCA of the linearised channels, and the
    maximum-likelihood solution that linearised them.
    """
    form = PostNonlinearForm(channel_bases(space), space.rows_for(initial_sources))
    rows = refine(kernel_likelihood(space, rng), form)
    orthonormal_rows = np.linalg.qr(rows.T)[0].T
    linearised = replace(space.mixtures, white=orthonormal_rows @ space.z)
    return linear_rotation(linearised) @ orthonormal_rows, rows
