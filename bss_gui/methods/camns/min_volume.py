"""The noise-tolerant minimum-volume simplex, for exact linear mixtures with noise.

Noise scatters samples to both sides of each face, so the non-negativity constraints are soft. The
fit maximises the log determinant of the unmixing matrix, less a quadratic penalty on negative
abundances. Each face has its own penalty weight, which is adjusted until the samples outside that
face lie as far out as noise alone would put them.

`vertices` are the rows of the unmixing matrix. Each is a vertex in the paper's α-space, and the
normal of one face of the simplex around the samples.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.exact_simplex import pure_samples

ROUNDS = 10
SMOOTH_ROUNDS = 3  # For this many rounds, every face is fitted to the smoothed samples.
NEWTON_STEPS = 20
# Both are in noise standard deviations. Dimmer samples are not fitted, and a face is not tested
# where the simplex is thinner.
MIN_BRIGHTNESS, MIN_THICKNESS = 8.0, 15.0
MAX_SKIPPED = 0.35  # The largest fraction of the samples that may be skipped as too thin.
# The expected depth of the samples outside a true face, in noise standard deviations, depends on
# whether the abundances thin out towards zero, are uniform, or pile up there. The ratio of samples
# outside to samples just inside tells these three cases apart.
OUTSIDE_RATIOS, EXPECTED_DEPTHS = (0.1, 0.25, 0.8), (0.53, 0.65, 0.86)


@dataclass(eq=False)
class _Face:
    """One soft non-negativity constraint, with the state that adapts its penalty."""

    points: np.ndarray  # (N, k): the samples, each divided by its noise standard deviation.
    slack: (
        float  # The inverse penalty weight: about how many samples may lie one deviation outside.
    )
    rate: float = 6.0  # The gain with which `slack` follows the excess depth.
    excess: float = 0.0  # The excess depth at the last adjustment.

    def adjust(self, excess: float) -> None:
        """Raise the penalty if the outside samples lie too deep. Each overshoot lowers the gain."""
        self.rate *= 0.6 if excess * self.excess < 0 else 1
        self.excess = excess
        factor = np.clip(np.exp(-self.rate * excess), 0.2, 5)
        self.slack = float(np.clip(self.slack * factor, 2, self.points.shape[1] / 2))


def noise_tolerant_simplex(
    raw: np.ndarray,
    raw_noise: np.ndarray,
    smooth: np.ndarray,
    smooth_noise: np.ndarray,
    fixed: np.ndarray,
) -> np.ndarray:
    """Fit signatures (N, N) to principal components (N, k) in which the noise is white.

    The components are given both raw and smoothed, each with every sample's standard deviation. A
    face is fitted to the smoothed samples, unless smoothing has erased that source's darkest
    values. The first signatures are proportional to the columns of `fixed`.
    """
    sharp, blurred = _bright(raw / raw_noise), _bright(smooth / smooth_noise)
    mean = blurred.mean(1)
    vertices = np.linalg.inv(pure_samples(smooth, smooth_noise, fixed))
    vertices /= np.abs(vertices @ mean)[:, None]
    # Starting too small is safest, because many samples then lie outside each face to test it.
    count = blurred.shape[1]
    faces = [_Face(blurred, max(0.02 * count, min(0.2 * count, 50))) for _ in vertices]
    for iteration in range(ROUNDS):
        vertices = _optimise_vertices(vertices, faces, fixed.shape[1], iteration > 0)
        total = vertices.sum(0)
        for i, (vertex, face) in enumerate(zip(vertices, faces, strict=True)):
            excess, _ = _excess_depth(vertex, total, face.points)
            face.adjust(excess)
            if iteration >= SMOOTH_ROUNDS and face.points is blurred:
                sharp_excess, beyond = _excess_depth(vertex, total, sharp)
                if sharp_excess - max(excess, 0) > 0.05 + 1.5 / np.sqrt(beyond + 1):
                    faces[i] = _Face(sharp, max(beyond / 8, 2))
    return np.linalg.inv(vertices)


def _bright(points: np.ndarray) -> np.ndarray:
    return points.compress(
        points[0] >= min(MIN_BRIGHTNESS, np.quantile(points[0], 0.99) / 2), axis=1
    )


def _excess_depth(vertex: np.ndarray, total: np.ndarray, points: np.ndarray) -> tuple[float, int]:
    """How much deeper the samples outside a face lie than noise explains, and their number."""
    heights, thickness = np.array([vertex, total]) / np.linalg.norm(vertex) @ points
    # Where the simplex is only a few deviations thick, samples straddle every face.
    some = np.sort(thickness[:: len(thickness) // 2000 + 1])
    heights = heights.compress(thickness >= min(MIN_THICKNESS, some[int(MAX_SKIPPED * len(some))]))
    depths = np.minimum(-heights[heights < 0], 4)
    just_inside = np.count_nonzero(heights < 2) - len(depths)
    expected = np.interp(len(depths) / (just_inside + 1), OUTSIDE_RATIOS, EXPECTED_DEPTHS)
    excess = float((depths.sum() + EXPECTED_DEPTHS[0]) / (len(depths) + 1) - expected)
    near = np.count_nonzero(heights < 3.5)
    is_pile = near > 20 + 3 * (np.count_nonzero(heights < 7) - near)
    if is_pile and len(depths) < near / 4:
        # The source's zeros pile up just inside, so a few outliers are holding the face too far
        # out.
        excess = min(excess, -0.2)
    return excess, len(depths)


def _optimise_vertices(
    vertices: np.ndarray, faces: list[_Face], fixed: int, debias: bool
) -> np.ndarray:
    """Optimise the vertices for the current penalties, by damped Newton steps."""
    identity = np.eye(len(vertices))
    # A known signature stays fixed as long as no other vertex moves towards its vertex.
    barrier = 1e12 * ((np.arange(len(vertices)) < fixed) * (1 - identity))[:, None] * identity
    lengths = np.linalg.norm(vertices, axis=1)
    penalty_weights = 1 / (lengths * [face.slack for face in faces])

    def beyond(trial: np.ndarray) -> np.ndarray:
        """For each face, the penalty weight times the scatter matrix of the samples outside it."""
        outside = (
            f.points.compress(w @ f.points < 0, axis=1) for w, f in zip(trial, faces, strict=True)
        )
        return penalty_weights[:, None, None] * [points @ points.T for points in outside]

    def penalties(trial: np.ndarray, scatter: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ijk,ik->i", trial, scatter, trial)

    def cost(trial: np.ndarray, scatter: np.ndarray) -> float:
        volume = np.linalg.slogdet(trial)[1]
        return float(penalties(trial, scatter).sum() / 2 - volume - np.vdot(bias_correction, trial))

    scatter = beyond(vertices)
    for step in range(NEWTON_STEPS):
        # The penalty is biased towards directions with less noise. This linear term cancels the
        # bias.
        bias_correction = (
            debias * (penalties(vertices, scatter) / (vertices**2).sum(1))[:, None] * vertices
        )
        report_progress(step / NEWTON_STEPS, "Fitting the faces")
        curvature = vertices @ scatter @ vertices.T
        gradient = np.einsum("iij->ij", curvature) - identity - bias_correction @ vertices.T
        inverse = np.linalg.inv(curvature + identity / 2 + barrier)
        free, along = np.einsum("ijk,ik->ij", inverse, gradient), inverse.sum(2)
        move = along * (free.sum(1) / along.sum(1))[:, None] - free
        before = cost(vertices, scatter)
        for size in 0.5 ** np.arange(10):
            trial = vertices + size * move @ vertices
            tried = beyond(trial)
            if cost(trial, tried) < before and np.linalg.det(identity + size * move) > 0:
                vertices, scatter = trial, tried
                break
        if before - cost(vertices, scatter) < 1e-4:
            break
    return vertices
