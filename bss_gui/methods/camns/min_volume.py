"""The noise-tolerant minimum-volume simplex, for exact linear mixtures with noise.

This extends CAMNS (Chan, Ma, Chi and Wang, 2007; see `paper.py`), whose constraints assume that
there is no noise. Noise scatters samples to both sides of each face, so here the non-negativity
constraints are soft.

There are N sources and k samples. A sample x has N principal components and is divided by its noise
standard deviation, so all distances are in noise standard deviations. Row w_i of the unmixing
matrix W (N, N) gives the abundance w_i·x of source i. That row is the inward normal of face i of
the simplex, and a vertex in the α-space of CAMNS. The fit minimises

    ½ Σ_i λ_i Σ_x min(w_i·x, 0)²  −  log |det W|

The first term penalises the samples outside each face, and the second falls as the simplex shrinks.
Each weight λ_i is adjusted between rounds, until the mean distance of the samples outside face i
(their "violation") is what noise alone would cause.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.exact_simplex import pure_samples

ROUNDS = 10  # Each round optimises W and then adjusts the penalty weights.
SMOOTH_ROUNDS = 3  # For this many rounds, every face is fitted to the smoothed samples.
NEWTON_STEPS = 20
# Samples with a smaller first component are not fitted, because their direction is mostly noise.
MIN_SIGNAL_TO_NOISE = 8.0
# The simplex is a cone that narrows towards the origin. Where it is narrower than this, noise takes
# samples across every face, so they say nothing about the position of any one face.
MIN_SIMPLEX_WIDTH = 15.0
MAX_SKIPPED_FRACTION = 0.35  # The width limit is lowered if it would skip more of the samples.
MAX_VIOLATION = 4.0  # Violations are clipped, so that outliers cannot dominate their mean.
# The mean violation at a true face depends on whether the density of the abundances falls towards
# zero, is uniform, or has a peak there. The ratio of the samples outside the face to those less
# than `INSIDE_MARGIN` inside it distinguishes these three cases.
OUTSIDE_RATIOS, EXPECTED_VIOLATIONS = (0.1, 0.25, 0.8), (0.53, 0.65, 0.86)
INSIDE_MARGIN = 2.0
PEAK_WIDTH = 3.5  # Noise spreads the samples of zero abundance over about this distance.
FORBIDDEN_STEP_CURVATURE = 1e12  # A curvature this high makes a Newton step practically zero.


@dataclass(eq=False)
class _Face:
    """One soft non-negativity constraint, with the feedback loop that adjusts its penalty."""

    samples: np.ndarray  # (N, k)
    # 1 / (λ |w|): about how many samples may lie one standard deviation outside the face.
    inverse_weight: float
    feedback_gain: float = 6.0
    previous_excess: float = 0.0

    def adjust_penalty(self, excess_violation: float) -> None:
        """Raise the penalty if the samples lie too far outside the face, and lower it otherwise."""
        if excess_violation * self.previous_excess < 0:
            # The last adjustment overshot, so a lower gain is needed to damp the oscillation.
            self.feedback_gain *= 0.6
        self.previous_excess = excess_violation
        # The measurement is noisy, so one round may change the weight by a factor of 5 at most.
        factor = np.clip(np.exp(-self.feedback_gain * excess_violation), 0.2, 5)
        # A few samples must stay outside to be measured, and a true face has at most half outside.
        n_samples = self.samples.shape[1]
        self.inverse_weight = float(np.clip(self.inverse_weight * factor, 2, n_samples / 2))


def noise_tolerant_simplex(
    raw: np.ndarray,
    raw_noise: np.ndarray,
    smooth: np.ndarray,
    smooth_noise: np.ndarray,
    known_signatures: np.ndarray,
) -> np.ndarray:
    """Fit the simplex, and return its signatures as the columns of W⁻¹ (N, N).

    A face is fitted to the smoothed samples, which have less noise, unless smoothing has erased
    the lowest abundances of its source.

    Args:
        raw: (N, k), principal components in which the noise is white.
        raw_noise: (k,), the noise standard deviation of each sample.
        smooth: (N, k), the same components after spatial smoothing.
        smooth_noise: (k,), the noise standard deviation that smoothing leaves.
        known_signatures: (N, known). The first signatures are kept proportional to these.
    """
    raw_samples = _drop_weak_samples(raw / raw_noise)
    smooth_samples = _drop_weak_samples(smooth / smooth_noise)
    unmixing = np.linalg.inv(pure_samples(smooth, smooth_noise, known_signatures))
    unmixing /= np.abs(unmixing @ smooth_samples.mean(1))[:, None]
    # Weak initial penalties make the simplex too small. That is the safe side, because many samples
    # then lie outside each face, and their mean violation can be measured.
    n_samples = smooth_samples.shape[1]
    initial_inverse_weight = max(0.02 * n_samples, min(0.2 * n_samples, 50))
    faces = [_Face(smooth_samples, initial_inverse_weight) for _ in unmixing]
    for iteration in range(ROUNDS):
        unmixing = _optimise_unmixing(
            unmixing, faces, n_known=known_signatures.shape[1], debias=iteration > 0
        )
        normal_sum = unmixing.sum(0)
        for i, (normal, face) in enumerate(zip(unmixing, faces, strict=True)):
            excess, _ = _excess_violation(normal, normal_sum, face.samples)
            face.adjust_penalty(excess)
            if iteration >= SMOOTH_ROUNDS and face.samples is smooth_samples:
                # If the raw samples lie significantly further outside, smoothing has moved this
                # face inwards. The second term allows for the standard error of their mean.
                raw_excess, n_outside = _excess_violation(normal, normal_sum, raw_samples)
                if raw_excess - max(excess, 0) > 0.05 + 1.5 / np.sqrt(n_outside + 1):
                    faces[i] = _Face(raw_samples, inverse_weight=max(n_outside / 8, 2))
    return np.linalg.inv(unmixing)


def _drop_weak_samples(samples: np.ndarray) -> np.ndarray:
    """Apply `MIN_SIGNAL_TO_NOISE`, or a lower limit if the data are so noisy that few pass it."""
    threshold = min(MIN_SIGNAL_TO_NOISE, np.quantile(samples[0], 0.99) / 2)
    return samples.compress(samples[0] >= threshold, axis=1)


def _excess_violation(
    normal: np.ndarray, normal_sum: np.ndarray, samples: np.ndarray
) -> tuple[float, int]:
    """A face's mean violation minus the one that noise explains, and the number of samples outside.

    `normal` is the face's row of W, and `normal_sum` is the sum of all rows.
    """
    # A sample's distance from the face is positive inside. The width of the simplex at that sample
    # is the distance it would have if all its abundance belonged to this source.
    distances, widths = np.array([normal, normal_sum]) / np.linalg.norm(normal) @ samples
    # About 2,000 samples are enough to estimate a quantile.
    sorted_widths = np.sort(widths[:: len(widths) // 2000 + 1])
    width_quantile = sorted_widths[int(MAX_SKIPPED_FRACTION * len(sorted_widths))]
    is_near = distances < 2 * PEAK_WIDTH  # None of the counts below reaches further inside.
    distances = distances[is_near & (widths >= min(MIN_SIMPLEX_WIDTH, width_quantile))]

    violations = np.minimum(-distances[distances < 0], MAX_VIOLATION)
    n_outside = len(violations)
    n_just_inside = np.count_nonzero(distances < INSIDE_MARGIN) - n_outside
    expected = np.interp(n_outside / (n_just_inside + 1), OUTSIDE_RATIOS, EXPECTED_VIOLATIONS)
    # One pseudo-sample keeps the mean defined when no sample is outside.
    excess = float((violations.sum() + EXPECTED_VIOLATIONS[0]) / (n_outside + 1) - expected)

    # The density has a peak if the band next to the face has far more samples than the next band.
    n_first_band = np.count_nonzero(distances < PEAK_WIDTH)
    n_second_band = len(distances) - n_first_band
    has_peak_at_zero = n_first_band > 20 + 3 * n_second_band
    if has_peak_at_zero and n_outside < n_first_band / 4:
        # A true face passes through the middle of the peak, so a few outliers are keeping this one
        # too far out. A negative excess lowers the penalty, which lets the face move inwards.
        excess = min(excess, -0.2)
    return excess, n_outside


def _optimise_unmixing(
    unmixing: np.ndarray, faces: list[_Face], *, n_known: int, debias: bool
) -> np.ndarray:
    """Minimise the objective for the current penalty weights, by damped Newton steps.

    The updates are relative: W becomes (I + E) W. The first `n_known` signatures keep their
    directions.
    """
    identity = np.eye(len(unmixing))
    # Signature j is column j of W⁻¹. It keeps its direction if E[i, j] = 0 for every i ≠ j.
    is_forbidden = (np.arange(len(unmixing)) < n_known) * (1 - identity)
    constraint_curvature = FORBIDDEN_STEP_CURVATURE * is_forbidden[:, None] * identity
    lengths = np.linalg.norm(unmixing, axis=1)
    penalty_weights = 1 / (lengths * [face.inverse_weight for face in faces])

    def outside_scatter(normals: np.ndarray) -> np.ndarray:
        """For each face, λ times the scatter matrix of the samples outside it, as (N, N, N)."""
        outside = (
            face.samples.compress(normal @ face.samples < 0, axis=1)
            for normal, face in zip(normals, faces, strict=True)
        )
        return penalty_weights[:, None, None] * [samples @ samples.T for samples in outside]

    def penalties(normals: np.ndarray, scatter: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ijk,ik->i", normals, scatter, normals)

    def cost(normals: np.ndarray, scatter: np.ndarray) -> float:
        penalty = penalties(normals, scatter).sum() / 2
        log_determinant = np.linalg.slogdet(normals)[1]
        return float(penalty - log_determinant - np.vdot(bias_correction, normals))

    scatter = outside_scatter(unmixing)
    bias_correction = np.zeros_like(unmixing)
    for iteration in range(NEWTON_STEPS):
        report_progress(iteration / NEWTON_STEPS, "Fitting the faces")
        if debias:
            # Noise adds a penalty that grows with |w|², which tilts each face towards a shorter
            # normal. This linear term in the cost cancels the gradient of that penalty.
            noise_penalties = penalties(unmixing, scatter) / (unmixing**2).sum(1)
            bias_correction = noise_penalties[:, None] * unmixing
        # The Hessian by E is approximated by one block (N, N) for each row. I / 2 replaces the
        # curvature of the log determinant, and keeps every block positive definite.
        curvature = unmixing @ scatter @ unmixing.T
        gradient = np.einsum("iij->ij", curvature) - identity - bias_correction @ unmixing.T
        update = _constrained_newton_step(gradient, curvature + identity / 2 + constraint_curvature)
        previous_cost = cost(unmixing, scatter)
        for step_size in 0.5 ** np.arange(10):
            trial = unmixing + step_size * update @ unmixing
            trial_scatter = outside_scatter(trial)
            # A negative determinant would turn the simplex inside out.
            keeps_orientation = np.linalg.det(identity + step_size * update) > 0
            if keeps_orientation and cost(trial, trial_scatter) < previous_cost:
                unmixing, scatter = trial, trial_scatter
                break
        if previous_cost - cost(unmixing, scatter) < 1e-4:
            break
    return unmixing


def _constrained_newton_step(gradient: np.ndarray, hessians: np.ndarray) -> np.ndarray:
    """The Newton update E (N, N), under the constraint that each of its rows sums to zero.

    Every source starts with a mean abundance of 1, and the constraint keeps it so. Without it, the
    log determinant could be raised just by scaling W. `hessians` has a block (N, N) for each row.
    """
    inverses = np.linalg.inv(hessians)
    unconstrained_step = -np.einsum("ijk,ik->ij", inverses, gradient)
    constraint_direction = inverses.sum(2)
    lagrange_multipliers = unconstrained_step.sum(1) / constraint_direction.sum(1)
    return unconstrained_step - lagrange_multipliers[:, None] * constraint_direction
