import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from bss_gui.methods.preparation.mutual_information import (
    MutualInformation,
    build_pyramid,
    sample_points,
)
from bss_gui.methods.preparation.rigid_registration import (
    RegistrationOutcome,
    register_contrasts,
    register_rigidly,
)

T1, T2 = (3, 11, 16), (20, 10, 7)
VOLUME = (40, 48, 44), (2.5, 2.5, 2.5)
THICK_SLICES = (20, 60, 60), (5, 2, 2)
SLAB = (5, 60, 60), (3, 2, 2)
SLICE = (1, 60, 60), (3, 2, 2)
IDENTITY = np.eye(4)


def motion(degrees, shift):
    return from_matvec(Rotation.from_rotvec(degrees, degrees=True).as_matrix(), shift)


def scan(contrast, grid, transform=IDENTITY, subject=0):
    """Image an ellipsoid of three tissues after the transform has moved it."""
    shape, spacing = grid
    affine = from_matvec(np.diag(spacing), -(np.array(shape) - 1) / 2 * np.array(spacing))
    at = apply_affine(np.linalg.solve(transform, affine), np.moveaxis(np.indices(shape), 0, -1))
    knots = np.random.default_rng(subject).normal(size=(16, 16, 16))
    texture = ndimage.map_coordinates(knots, np.moveaxis(at, -1, 0) / 9 + 8, order=1)
    radii = [(40, 52, 45), (70, 55, 80)][subject]
    inside = np.clip(15 * (1 - np.linalg.norm(at / radii, axis=-1)), 0, 1)
    noise = np.random.default_rng(contrast).normal(0, 0.2, shape)
    return inside * np.interp(texture, [-0.5, 0, 0.5], contrast) + noise, affine


def error_mm(found, expected):
    points = np.c_[30 * np.vstack([np.eye(3), -np.eye(3)]), np.ones(6)].T
    return np.linalg.norm((found - expected) @ points, axis=0).mean()


@pytest.mark.parametrize("seed", range(3))
def test_a_large_motion_between_unlike_contrasts_and_grids_is_recovered(seed):
    axis, direction = Rotation.random(2, seed).apply([1, 0, 0])
    truth = motion(12 * axis, 15 * direction)
    result = register_rigidly(*scan(T1, VOLUME), *scan(T2, THICK_SLICES, truth))
    assert result.outcome is RegistrationOutcome.MOVED
    assert error_mm(result.transform, truth) < 0.4
    assert result.shift_mm == pytest.approx(15, abs=0.4)
    assert result.rotation_degrees == pytest.approx(12, abs=0.5)


@pytest.mark.parametrize("grid", [VOLUME, SLAB, SLICE])
def test_aligned_images_keep_the_identity_exactly(grid):
    result = register_rigidly(*scan(T1, grid), *scan(T2, grid))
    assert result.outcome is RegistrationOutcome.ALREADY_ALIGNED
    np.testing.assert_array_equal(result.transform, IDENTITY)


@pytest.mark.parametrize("grids", [(SLAB, SLAB), (SLICE, SLICE), (VOLUME, SLICE), (SLICE, VOLUME)])
def test_motion_within_thin_stacks_stays_in_plane(grids):
    truth = motion((5, 0, 0), (0, 4, -3))
    result = register_rigidly(*scan(T1, grids[0]), *scan(T2, grids[1], truth))
    assert error_mm(result.transform, truth) < 0.4
    np.testing.assert_allclose(result.transform[0], IDENTITY[0], atol=1e-9)


def test_a_slab_that_clearly_moved_through_its_plane_is_followed():
    truth = motion((2, 1, 0), (4, 2, 0))
    result = register_rigidly(*scan(T1, VOLUME), *scan(T2, SLAB, truth))
    assert error_mm(result.transform, truth) < 0.6


def test_units_axis_order_and_missing_values_do_not_matter():
    truth = motion((3, -4, 2), (2, 3, -4))
    image, affine = scan(T2, THICK_SLICES, truth)
    image[:, :20] = np.nan
    result = register_rigidly(*scan(T1, VOLUME), 1e-6 * image.T - 1e-4, affine[:, [2, 1, 0, 3]])
    assert error_mm(result.transform, truth) < 0.4


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("other anatomy", "distinctly"),
        ("noise", "distinctly"),
        ("far away", "overlap"),
        ("blank", "blank"),
        ("missing", "blank"),
    ],
)
def test_images_that_do_not_match_fail_with_a_reason(fault, reason):
    image, affine = scan(T2, THICK_SLICES)
    moving = {
        "other anatomy": scan(T2, THICK_SLICES, subject=1),
        "noise": (np.random.default_rng(0).random(image.shape), affine),
        "far away": (image, motion((0, 0, 0), (0, 300, 0)) @ affine),
        "blank": (np.ones_like(image), affine),
        "missing": (np.nan * image, affine),
    }[fault]
    for pair in (scan(T1, VOLUME), moving), (moving, scan(T1, VOLUME)):
        result = register_rigidly(*pair[0], *pair[1])
        assert result.outcome is RegistrationOutcome.FAILED
        assert reason in result.reason
        np.testing.assert_array_equal(result.transform, IDENTITY)


def test_a_contrast_that_cannot_be_matched_directly_is_registered_through_another():
    first, second = motion((0, 3, 0), (2, 0, -3)), motion((4, 0, 0), (0, -3, 1))
    images, affines = zip(
        scan(T1, VOLUME), scan(T2, VOLUME, first), scan(T1, VOLUME, second), strict=True
    )
    images[0][:, 22:] = images[2][:, :26] = np.nan
    direct = register_rigidly(images[0], affines[0], images[2], affines[2])
    assert direct.outcome is RegistrationOutcome.FAILED
    for result, truth in zip(
        register_contrasts(images, affines), [IDENTITY, first, second], strict=True
    ):
        assert error_mm(result.transform, truth) < 0.5


def test_the_gradient_of_the_metric_matches_finite_differences():
    fixed, moving = (build_pyramid(*scan(contrast, VOLUME), [5])[0] for contrast in (T1, T2))
    metric = MutualInformation(fixed, moving, sample_points(fixed, 3000, np.random.default_rng(0)))
    transform = motion((2, 0, 1), (2, -1, 1))
    step = np.zeros((4, 4))
    step[:3] = np.random.default_rng(1).normal(size=(3, 4)) * [3e-4, 3e-4, 3e-4, 1e-2]
    expected = (metric.value(transform + step) - metric.value(transform - step)) / 2
    gradient = metric.value_and_gradient(transform)[1]
    assert (gradient * step[:3]).sum() == pytest.approx(expected, rel=0.05)
