import numpy as np
import pytest
from scipy import ndimage
from scipy.linalg import expm

from bss_gui.core.dataset import Dataset
from bss_gui.methods.preparation.grids import interpolate_nodes
from bss_gui.methods.preparation.resampling import warp_frames


def assert_warps_like_scipy(image, flow, order, tolerance):
    shifts = (interpolate_nodes(flow, image.shape).T * image.shape).T
    places = np.indices(image.shape) + shifts
    is_inside = ((places.T >= 0) & (np.subtract(image.shape, 1) >= places.T)).all(-1).T
    expected = ndimage.map_coordinates(image, places, order=order, mode="mirror")
    found = warp_frames(Dataset(np.array([image, image])), np.array([flow, 0 * flow]))
    np.testing.assert_array_equal(found[1], image)
    error = (found[0] - expected.clip(image.min(), image.max()))[is_inside]
    assert np.sqrt((error**2).mean()) < tolerance * image.std()


def texture(rng, shape):
    return ndimage.gaussian_filter(rng.standard_normal(shape, "f4"), 1.2)


@pytest.mark.parametrize("shape", [(40, 50), (30, 400), (20, 60, 70)])
def test_a_translation_gives_the_cubic_spline_exactly(rng, shape):
    flow = np.multiply.outer(rng.uniform(-0.1, 0.1, len(shape)), np.ones((2,) * len(shape)))
    assert_warps_like_scipy(texture(rng, shape), flow.astype("f4"), 3, 1e-4)


@pytest.mark.parametrize("shape", [(60, 60), (30, 50, 60)])
@pytest.mark.parametrize("angle", [0.05, 0.35])
def test_a_rotation_agrees_with_direct_interpolation(rng, shape, angle):
    upper = np.triu(np.ones((len(shape),) * 2), 1)
    rotation = expm(angle * (upper - upper.T) / np.linalg.norm(upper))
    corners = (np.indices((2,) * len(shape)) - 0.5).T * shape
    flow = ((corners @ rotation - corners) / shape).T
    assert_warps_like_scipy(texture(rng, shape), flow.astype("f4"), 3, 0.02)


@pytest.mark.parametrize("shape", [(60, 60), (30, 50, 60)])
def test_a_deformation_agrees_with_direct_interpolation(rng, shape):
    flow = rng.uniform(-0.02, 0.02, (len(shape), *[7] * len(shape))).astype("f4")
    assert_warps_like_scipy(texture(rng, shape), flow, 3, 0.03)


def test_a_large_volume_is_interpolated_linearly(rng, monkeypatch):
    monkeypatch.setattr("bss_gui.methods.preparation.resampling.MAX_CUBIC_VOXELS", 100)
    assert_warps_like_scipy(texture(rng, (9, 20, 30)), np.full((3, 2, 2, 2), 0.07, "f4"), 1, 1e-4)
