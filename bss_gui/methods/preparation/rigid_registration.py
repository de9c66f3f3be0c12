"""Rigid registration of one contrast to another by normalised mutual information.

The search starts from the alignment that the affines give, and proceeds from coarse to fine. Its
result is then evaluated on points that the search did not use: the metric must have a distinct
peak there, and must be clearly higher than it was without any transform.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bss_gui.core.corrections import RegistrationOutcome, RigidRegistration
from bss_gui.core.parallel import in_threads
from bss_gui.core.progress import tracked
from bss_gui.methods.preparation.mutual_information import (
    MutualInformation,
    build_pyramid,
    sample_points,
)

# For each level of the pyramid: the voxels across the field of view, and the points sampled.
LEVELS = (16, 2000), (32, 3000), (80, 5000), (256, 20_000)
MIN_POINTS = 200  # Fewer cannot fill a joint histogram.
MIN_OVERLAP = 0.15  # Of the points sampled in the image with the smaller field of view.
MIN_SLICES_FOR_3D = 3  # Fewer slices say nothing about motion through the plane.
SLAB_THICKNESS = 0.25  # A stack is a slab if it is thinner than this fraction of its width.
# The relative increases of the metric that justify a transform. A slab needs more than a volume,
# because anatomy that lies just outside it in one image biases the metric.
MIN_VOLUME_GAIN = 0.015
MIN_IN_PLANE_GAIN = 0.04
MIN_THROUGH_PLANE_GAIN = 0.1
MIN_METRIC = 0.02  # Below this, the images share next to no information.
# At a true alignment, a shift by the size of the images' details costs this fraction of the metric.
MIN_PEAK_DROP = 0.17

_IN_PLANE = [1, 2, 3]  # The two translations within the plane, and the rotation about its normal.
_ALL_PARAMETERS = [0, 1, 2, 3, 4, 5]
_NO_OVERLAP = "The images overlap too little to be registered."
_NO_STRUCTURE = "One of the images is blank or too small to be registered."
_NO_PEAK = (
    "No position matches the reference distinctly. The images may show different anatomy, share "
    "too little detail, or be too far apart."
)


class _RegistrationError(Exception):
    """The images cannot be registered. The message is the reason shown to the user."""


def register_rigidly(
    reference: np.ndarray,
    reference_affine: np.ndarray,
    moving: np.ndarray,
    moving_affine: np.ndarray,
) -> RigidRegistration:
    """Find the rotation and translation that align an image with a reference of any contrast.

    A single slice moves only within its plane. So does a thin slab, unless motion through the
    plane improves the metric considerably. Success does not prove that both images show the same
    patient, because two heads with closely matching outlines can also be aligned.

    Args:
        reference: The image that stays in place, (slices, rows, columns). NaN is missing.
        reference_affine: The 4 × 4 matrix from its indices to RAS millimetres.
        moving: The image to align, on its own grid.
        moving_affine: The 4 × 4 matrix from its indices to RAS millimetres.
    """
    images = [(reference, reference_affine), (moving, moving_affine)]
    # Points are sampled in the smaller field of view, where most of them lie in both images.
    swapped = _extent(*images[1]).prod() < _extent(*images[0]).prod() / 2
    if swapped:
        images.reverse()
    try:
        transform = _Search(*images[0], *images[1], np.random.default_rng(0)).run()
    except _RegistrationError as error:
        return RigidRegistration(RegistrationOutcome.FAILED, reason=str(error))
    return _describe(
        np.linalg.inv(transform) if swapped else transform, reference, reference_affine
    )


def register_contrasts(
    images: Sequence[np.ndarray], affines: Sequence[np.ndarray]
) -> list[RigidRegistration]:
    """Register every image to the first, whose own result is "already aligned".

    An image that shares too little detail with the first is registered by way of another. For
    example, a diffusion image of high b-value often matches only its ADC map.
    """

    def register(fixed: int, moving: int) -> RigidRegistration:
        return register_rigidly(images[fixed], affines[fixed], images[moving], affines[moving])

    others = range(1, len(images))
    results = [RigidRegistration(RegistrationOutcome.ALREADY_ALIGNED)]
    results += in_threads(partial(register, 0), others, "Registering the contrasts")
    failed = [index for index in others if results[index].outcome is RegistrationOutcome.FAILED]
    for index in failed:
        for intermediate in (other for other in others if other not in failed):
            link = register(intermediate, index)
            if link.outcome is not RegistrationOutcome.FAILED:
                transform = link.transform @ results[intermediate].transform
                results[index] = _describe(transform, images[0], affines[0])
                break
    return results


def _describe(
    transform: np.ndarray, reference: np.ndarray, affine: np.ndarray
) -> RigidRegistration:
    if np.array_equal(transform, np.eye(4)):
        return RigidRegistration(RegistrationOutcome.ALREADY_ALIGNED)
    centre = affine @ [*(np.array(reference.shape) - 1) / 2, 1]
    shift = np.linalg.norm(transform @ centre - centre)
    angle = np.degrees(np.arccos(np.clip((np.trace(transform[:3, :3]) - 1) / 2, -1, 1)))
    return RigidRegistration(RegistrationOutcome.MOVED, transform, float(shift), float(angle))


def _extent(image: np.ndarray, affine: np.ndarray) -> np.ndarray:
    return np.linalg.norm(affine[:3, :3], axis=0) * image.shape


class _Search:
    """The optimisation and validation of the transform between two images.

    Its six parameters are three translations and a rotation vector, along the axes of the fixed
    image with the thinnest first. Rotations are scaled by the subject's radius, so that a unit of
    any parameter moves the sample points by about a millimetre.
    """

    def __init__(
        self,
        fixed: np.ndarray,
        fixed_affine: np.ndarray,
        moving: np.ndarray,
        moving_affine: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        extent = _extent(fixed, fixed_affine)
        self._rng = rng
        self._is_planar = min(*fixed.shape, *moving.shape) < MIN_SLICES_FOR_3D
        self._is_slab = extent.min() < SLAB_THICKNESS * extent.max()
        self._axes = np.linalg.qr(fixed_affine[:3, np.argsort(extent)[::-1]])[0][:, ::-1]
        self._voxel_sizes = [extent.max() / voxels for voxels, _ in LEVELS]
        self._fixed = build_pyramid(fixed, fixed_affine, self._voxel_sizes)
        self._moving = build_pyramid(moving, moving_affine, self._voxel_sizes)
        self._points = [
            sample_points(level, count, rng)
            for level, (_, count) in zip(self._fixed, LEVELS, strict=True)
        ]
        if self._moving[-1].is_uniform or min(p.shape[1] for p in self._points) < MIN_POINTS:
            raise _RegistrationError(_NO_STRUCTURE)
        self._centre = self._points[-1][:3].mean(1, dtype=float)
        self._radius = np.sqrt(self._points[-1][:3].var(1).mean() * 2)

    def run(self) -> np.ndarray:
        """Return the transform with the fewest degrees of freedom that the images support."""
        models = [(_ALL_PARAMETERS, MIN_VOLUME_GAIN)]
        if self._is_planar:
            models = [(_IN_PLANE, MIN_IN_PLANE_GAIN)]
        elif self._is_slab:
            models = [(_IN_PLANE, MIN_IN_PLANE_GAIN), (_ALL_PARAMETERS, MIN_THROUGH_PLANE_GAIN)]
        held_out = sample_points(self._fixed[-1], LEVELS[-1][1], self._rng)
        best = np.zeros(6)
        for free, min_gain in models:
            try:
                candidate = self._optimise(free)
                transforms = self._transforms(np.array([best, candidate]))
                metric = self._metric(-1, held_out, transforms)
            except _RegistrationError:
                continue  # The search left the overlap, but the best so far may still be right.
            before, after = map(metric.value, transforms)
            if after > (1 + min_gain) * before:
                best = candidate
        self._check_peak(best, held_out)
        return self._transforms(best[None])[0] if best.any() else np.eye(4)

    def _transforms(self, parameters: np.ndarray) -> np.ndarray:
        """Convert rows of parameters (n, 6) to matrices (n, 4, 4)."""
        from scipy.spatial.transform import Rotation

        rotations = Rotation.from_rotvec(
            parameters[:, 3:] @ self._axes.T / self._radius
        ).as_matrix()
        matrices = np.tile(np.eye(4), (len(parameters), 1, 1))
        matrices[:, :3, :3] = rotations
        matrices[:, :3, 3] = (
            parameters[:, :3] @ self._axes.T + self._centre - rotations @ self._centre
        )
        return matrices

    def _metric(self, level: int, points: np.ndarray, transforms: np.ndarray) -> MutualInformation:
        """Set up the metric on the points that every transform maps into the moving image."""
        moving = self._moving[level]
        inside = np.all([moving.contains(transform @ points) for transform in transforms], axis=0)
        if inside.sum() < max(MIN_POINTS, MIN_OVERLAP * len(inside)):
            raise _RegistrationError(_NO_OVERLAP)
        return MutualInformation(self._fixed[level], moving, points[:, inside])

    def _optimise(self, free: list[int]) -> np.ndarray:
        parameters = np.zeros(6)
        for level in tracked(range(len(LEVELS)), "Registering"):
            directions = np.eye(6)[free] * self._voxel_sizes[level] / 2
            parameters = self._refine(level, parameters, directions)
        return parameters

    def _refine(self, level: int, start: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Maximise the metric at one level by L-BFGS, along the given parameter directions."""
        from scipy.optimize import minimize

        initial = self._transforms(start[None])
        metric = self._metric(level, self._points[level], initial)
        scale = -1 / max(metric.value(initial[0]), MIN_METRIC)
        step = 1e-4

        def cost(x: np.ndarray) -> tuple[float, np.ndarray]:
            parameters = start + x @ directions
            matrices = self._transforms(np.vstack([parameters, parameters + step * directions]))
            value, gradient = metric.value_and_gradient(matrices[0])
            jacobian = (matrices[1:, :3] - matrices[0, :3]) / step
            return scale * value, scale * np.tensordot(jacobian, gradient, 2)

        options = {"maxfun": 40, "maxls": 6, "ftol": 2e-5, "gtol": 1e-4}
        fit = minimize(
            cost, np.zeros(len(directions)), jac=True, method="L-BFGS-B", options=options
        )
        return start + fit.x @ directions

    def _check_peak(self, parameters: np.ndarray, points: np.ndarray) -> None:
        """Reject a match of outlines only, which changes little when one image is shifted."""
        transform = self._transforms(parameters[None])[0]
        metric = self._metric(-1, points, transform[None])
        shifts = np.eye(6)[1:3] * metric.detail_sizes(transform, self._axes[:, 1:].T)[:, None]
        peak = metric.value(transform)
        shifted = map(metric.value, self._transforms(parameters + np.vstack([shifts, -shifts])))
        if peak < MIN_METRIC or max(shifted) > (1 - MIN_PEAK_DROP) * peak:
            raise _RegistrationError(_NO_PEAK)
