"""Soft faces, for true mixtures with noise.

Noise scatters samples to both sides of a face, so the faces give way: the simplex is the largest
in α-space, less a penalty on the squares of negative source values. Each face has its own
stiffness, which is adjusted until the samples beyond it look like noise and nothing more.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.progress import report_progress
from bss_gui.methods.simplex.corners import pure_samples

ROUNDS = 10
SMOOTH_ROUNDS = 3
NEWTON_STEPS = 20
DIMMEST, LEAST_REACH = 8.0, 15.0  # In noise deviations.
MOST_SKIPPED = 0.35  # The share of the samples that may be passed over for a short reach.
# The mean depth of the samples beyond a true face, in noise deviations, depends on whether the
# source's values thin out towards zero, are even, or pile up there. So does their number over the
# number within two deviations inside.
CROWDING, TRUE_DEPTH = (0.1, 0.25, 0.8), (0.53, 0.65, 0.86)


@dataclass(eq=False)
class _Face:
    points: np.ndarray  # (N, k), each divided by its noise.
    give: float  # About how many samples may lie one deviation beyond the face.
    rate: float = 6.0
    excess: float = 0.0

    def adjust(self, excess: float) -> None:
        """Stiffen if the samples beyond lie too deep, and more gently after each overshoot."""
        self.rate *= 0.6 if excess * self.excess < 0 else 1
        self.excess = excess
        factor = np.clip(np.exp(-self.rate * excess), 0.2, 5)
        self.give = float(np.clip(self.give * factor, 2, self.points.shape[1] / 2))


def soft_faces(
    raw: np.ndarray,
    raw_noise: np.ndarray,
    smooth: np.ndarray,
    smooth_noise: np.ndarray,
    held: np.ndarray,
) -> np.ndarray:
    """Signatures (N, N) for principal components (N, k) in which the noise is white.

    They come as measured and smoothed, each with every sample's standard deviation. A face rests
    on the smoothed samples unless smoothing has erased that source's darkest ones. The first
    signatures are those `held` (N, k), at some scale.
    """
    sharp, blurred = _bright(raw / raw_noise), _bright(smooth / smooth_noise)
    mean = blurred.mean(1)
    vertices = np.linalg.inv(pure_samples(smooth, smooth_noise, held))
    vertices /= np.abs(vertices @ mean)[:, None]
    # Starting inside is safest, as many samples then lie beyond each face to judge it by.
    count = blurred.shape[1]
    faces = [_Face(blurred, max(0.02 * count, min(0.2 * count, 50))) for _ in vertices]
    for turn in range(ROUNDS):
        vertices = _settled(vertices, faces, held.shape[1], turn > 0)
        total = vertices.sum(0)
        for i, (vertex, face) in enumerate(zip(vertices, faces, strict=True)):
            excess, _ = _excess_depth(vertex, total, face.points)
            face.adjust(excess)
            if turn >= SMOOTH_ROUNDS and face.points is blurred:
                sharp_excess, beyond = _excess_depth(vertex, total, sharp)
                if sharp_excess - max(excess, 0) > 0.05 + 1.5 / np.sqrt(beyond + 1):
                    faces[i] = _Face(sharp, max(beyond / 8, 2))
    return np.linalg.inv(vertices)


def _bright(points: np.ndarray) -> np.ndarray:
    return points.compress(points[0] >= min(DIMMEST, np.quantile(points[0], 0.99) / 2), axis=1)


def _excess_depth(vertex: np.ndarray, total: np.ndarray, points: np.ndarray) -> tuple[float, int]:
    """How much deeper the samples beyond a face lie than noise would put them, and their number."""
    heights, reach = np.array([vertex, total]) / np.linalg.norm(vertex) @ points
    # Where the whole simplex is only a few deviations high, samples straddle any face.
    some = np.sort(reach[:: len(reach) // 2000 + 1])
    heights = heights.compress(reach >= min(LEAST_REACH, some[int(MOST_SKIPPED * len(some))]))
    depths = np.minimum(-heights[heights < 0], 4)
    just_inside = np.count_nonzero(heights < 2) - len(depths)
    expected = np.interp(len(depths) / (just_inside + 1), CROWDING, TRUE_DEPTH)
    excess = float((depths.sum() + TRUE_DEPTH[0]) / (len(depths) + 1) - expected)
    near = np.count_nonzero(heights < 3.5)
    is_pile = near > 20 + 3 * (np.count_nonzero(heights < 7) - near)
    if is_pile and len(depths) < near / 4:
        # The source's zeros pile up just inside, and the face hangs on a few strays.
        excess = min(excess, -0.2)
    return excess, len(depths)


def _settled(vertices: np.ndarray, faces: list[_Face], held: int, debias: bool) -> np.ndarray:
    """The best vertices for these stiffnesses, by damped Newton steps that keep each one's mean."""
    identity = np.eye(len(vertices))
    # A signature stays put if no other vertex moves towards its own.
    barrier = 1e12 * ((np.arange(len(vertices)) < held) * (1 - identity))[:, None] * identity
    lengths = np.linalg.norm(vertices, axis=1)
    stiffness = 1 / (lengths * [face.give for face in faces])

    def beyond(trial: np.ndarray) -> np.ndarray:
        """For each face, the stiffness times the scatter matrix of the samples beyond it."""
        outside = (
            f.points.compress(w @ f.points < 0, axis=1) for w, f in zip(trial, faces, strict=True)
        )
        return stiffness[:, None, None] * [points @ points.T for points in outside]

    def penalties(trial: np.ndarray, scatter: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ijk,ik->i", trial, scatter, trial)

    def cost(trial: np.ndarray, scatter: np.ndarray) -> float:
        volume = np.linalg.slogdet(trial)[1]
        return float(penalties(trial, scatter).sum() / 2 - volume - np.vdot(pull, trial))

    scatter = beyond(vertices)
    for step in range(NEWTON_STEPS):
        # The penalty also favours faces that merely let less noise through. This cancels that.
        pull = debias * (penalties(vertices, scatter) / (vertices**2).sum(1))[:, None] * vertices
        report_progress(step / NEWTON_STEPS, "Fitting the faces")
        curvature = vertices @ scatter @ vertices.T
        gradient = np.einsum("iij->ij", curvature) - identity - pull @ vertices.T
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
