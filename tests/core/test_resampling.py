import itertools

import numpy as np
import pytest
from nibabel.affines import apply_affine, from_matvec
from scipy import ndimage
from scipy.spatial.transform import Rotation

from bss_gui.core.interpolation import interpolate_with_gradient
from bss_gui.core.resampling import overlap_fraction, resample, resample_labels


def centred_affine(shape, spacing, degrees=(0, 0, 0), shift=(0, 0, 0)):
    linear = Rotation.from_rotvec(degrees, degrees=True).as_matrix() * spacing
    return from_matvec(linear, shift - linear @ (np.array(shape) - 1) / 2)


def coordinates(shape, matrix):
    return np.moveaxis(apply_affine(matrix, np.moveaxis(np.indices(shape), 0, -1)), -1, 0)


def noise(shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_reordered_and_flipped_grids_are_copied_exactly(order):
    image, affine = noise((4, 5, 6)), centred_affine((4, 5, 6), (3, 0.7, 0.9), (10, 20, 5))
    image[1, 2, 3] = np.nan
    expected = image.transpose(order)[::-1]
    flip = from_matvec(np.diag([-1, 1, 1]), [len(expected) - 1, 0, 0])
    reference = (affine[:, [*order, 3]] @ flip).astype(np.float32)
    np.testing.assert_array_equal(resample(image, affine, expected.shape, reference), expected)


@pytest.mark.parametrize("shape", [(9, 12, 10), (2, 12, 10), (1, 12, 10), (9, 12, 1)])
@pytest.mark.parametrize("degrees", [(0, 0, 0), (90, 0, 0), (20, 0, 0), (8, -15, 30)])
def test_values_and_field_of_view_agree_with_scipy(shape, degrees):
    image, affine = noise(shape), centred_affine(shape, (3, 2, 2))
    grid = (14, 15, 40)
    reference = centred_affine(grid, (1.1, 0.9, 0.7), degrees, (0.33, 2.17, -0.61))
    at = coordinates(grid, np.linalg.solve(affine, reference))
    inside = np.all(
        [np.abs(x - (n - 1) / 2) <= n / 2 + 0.002 for x, n in zip(at, shape, strict=True)], 0
    )
    linear = ndimage.map_coordinates(image, at, order=1, mode="nearest")
    found = resample(image, affine, grid, reference)
    np.testing.assert_allclose(found, np.where(inside, linear, np.nan), atol=3e-3)
    assert overlap_fraction(shape, affine, grid, reference) == pytest.approx(inside.mean())

    labels = (1 + 9 * image).astype(np.uint8)
    nearest = ndimage.map_coordinates(labels, at, order=0, mode="nearest") * inside
    found = resample_labels(labels, affine, grid, reference)
    assert found.dtype == labels.dtype
    assert np.mean(found == nearest) > 0.99


def test_a_transform_takes_reference_points_to_image_points():
    shape, slope = (20, 20, 20), np.array([1, -2, 0.5])
    affine = centred_affine(shape, (2, 2, 2))
    reference = centred_affine((5, 6, 7), (2, 2, 2))
    transform = centred_affine((1, 1, 1), (1, 1, 1), (5, 10, -8), (3, -2, 1))
    ramp = np.tensordot(slope, coordinates(shape, affine), 1)
    expected = np.tensordot(slope, coordinates((5, 6, 7), transform @ reference), 1)
    found = resample(ramp, affine, (5, 6, 7), reference, transform=transform)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("degrees", [(0, 0, 0), (7, 0, 0)])
def test_fine_stripes_do_not_alias_onto_a_coarse_grid(degrees):
    stripes = np.indices((3, 60, 60))[2] % 2
    reference = centred_affine((3, 12, 12), (1, 3, 3), degrees)
    found = resample(stripes, centred_affine(stripes.shape, (1, 1, 1)), (3, 12, 12), reference)
    np.testing.assert_allclose(found, 0.5, atol=0.02)


@pytest.mark.parametrize("degrees", [(0, 0, 0), (7, 3, 0)])
@pytest.mark.parametrize("spacing", [0.8, 2.3])
def test_missing_values_neither_spread_nor_darken_their_neighbours(degrees, spacing):
    image = np.full((30, 30, 30), 7.0)
    image[..., :15] = np.nan
    reference = centred_affine((8, 8, 8), [spacing] * 3, degrees)
    found = resample(image, centred_affine(image.shape, (1, 1, 1)), (8, 8, 8), reference)
    assert np.isnan(found).mean() == pytest.approx(0.5, abs=0.05)
    np.testing.assert_allclose(found[~np.isnan(found)], 7, rtol=1e-5)


@pytest.mark.parametrize("shift", [-100, -5.2, 5.2, 100])
@pytest.mark.parametrize("degrees", [(0, 0, 0), (5, 0, 0)])
def test_disjoint_grids_give_nothing(shift, degrees):
    shape = (5, 5, 5)
    affine = centred_affine(shape, (1, 1, 1))
    reference = centred_affine(shape, (1, 1, 1), degrees, (shift, 0, 0))
    assert np.isnan(resample(noise(shape), affine, shape, reference)).all()
    assert not resample_labels(np.ones(shape, bool), affine, shape, reference).any()
    assert overlap_fraction(shape, affine, shape, reference) == 0


def test_the_interpolated_gradient_matches_finite_differences():
    image = noise((5, 6, 7))
    at = np.float32(np.random.default_rng(1).integers(0, 4, (3, 50)) + 0.8 * noise((3, 50)))
    values, gradients = interpolate_with_gradient(image, at)
    np.testing.assert_allclose(values, ndimage.map_coordinates(image, at, order=1), atol=1e-5)
    for gradient, step in zip(gradients, 0.1 * np.eye(3), strict=True):
        ahead = ndimage.map_coordinates(image, at + step[:, None], order=1)
        np.testing.assert_allclose(gradient, (ahead - values) / 0.1, atol=1e-4)
