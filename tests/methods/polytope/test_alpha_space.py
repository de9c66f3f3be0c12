import numpy as np
import pytest

from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Fit
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.polytope.alpha_space import (
    MAX_PIXELS,
    AlphaSpace,
    region_curve,
)
from bss_gui.methods.polytope.contours import find_contours
from bss_gui.methods.polytope.projection import projection_of
from bss_gui.methods.sampling.even import spread_positions

pytestmark = pytest.mark.filterwarnings("error")


def mixture(rng, n, count=2000):
    """Sources whose first n pixels are pure, their signatures and the data."""
    sources = rng.dirichlet(np.ones(n), count).T * rng.uniform(1, 3, count)
    sources[:, :n] = np.eye(n)
    mixing = rng.uniform(0.1, 1, (n + 3, n))
    mixing /= mixing.max(0)
    return sources, mixing, Dataset(mixing @ sources)


def space_of(data, mixing, reference=None, **found):
    fit = Fit(model=NonNegativeModel(mixing), summary="", spectrum=np.ones(1), **found)
    return AlphaSpace.of(data, fit, reference)


def alike(first, second):
    return np.allclose(first / first.sum(), second / second.sum(), atol=1e-9)


@pytest.mark.parametrize("n", [2, 3, 4, 10])
def test_vertices_are_the_sources_and_channels_are_themselves(rng, n):
    sources, mixing, data = mixture(rng, n)
    space = space_of(data, mixing)
    for points, images in ((space.vertices(mixing), sources), (space.channels, data.values)):
        for point, image in zip(points, images, strict=True):
            assert alike(space.weights(point) @ data.values, image)
    np.testing.assert_allclose(space.scatter(space.pixels)[:n], space.corners(mixing), atol=1e-9)


@pytest.mark.parametrize("n", [2, 3, 4])
def test_without_noise_the_polytope_is_the_simplex_even_in_a_sample(rng, n):
    _, mixing, data = mixture(rng, n, 5 * MAX_PIXELS)
    space = space_of(data, mixing, defining_samples=tuple(np.arange(n)[:, None]))
    found = find_contours(space, tuple(range(n)))
    assert len(space.positions) <= MAX_PIXELS + n
    assert found.is_exact
    assert found.polytope.min() > -5e-3
    assert found.polytope.max(0).min() > 0.999


def test_the_polytope_exceeds_the_simplex_when_no_pixel_is_pure(rng):
    sources, mixing, _ = mixture(rng, 3)
    space = space_of(Dataset(mixing @ (sources + 0.3 * sources.sum(0))), mixing)
    boundary = find_contours(space, (0, 1, 2)).polytope
    assert boundary.min(1).max() < -0.05
    np.testing.assert_allclose((boundary @ space.pixels).min(1), 0, atol=0.01)


def test_with_noise_the_polytope_touches_the_sources_and_the_contours_are_nested(rng):
    _, mixing, data = mixture(rng, 3)
    space = space_of(Dataset(data.values + rng.normal(0, 0.05, data.values.shape)), mixing)
    found = find_contours(space, (0, 1, 2))
    assert not found.is_exact
    for corner in np.eye(3):
        assert np.linalg.norm(found.polytope - corner, axis=1).min() < 0.03
    radii = [np.linalg.norm(points - 1 / 3, axis=1) for points in (found.polytope, *found.outer)]
    assert (np.diff(radii, axis=0) > 0).all()


def test_negative_fraction_is_that_of_the_image(rng):
    _, mixing, data = mixture(rng, 3)
    space, points = space_of(data, mixing), np.array([[0.2, 0.3, 0.5], [1.5, -0.6, 0.1]])
    expected = [np.mean(space.weights(point) @ data.values < 0) for point in points]
    assert expected[0] == 0 < expected[1]
    np.testing.assert_allclose(space.negative_fraction(points), expected, atol=1e-3)


def test_moving_a_vertex_or_a_corner_leaves_the_others(rng):
    _, mixing, data = mixture(rng, 3)
    space, wanted = space_of(data, mixing), np.array([[0.9, 0.06, 0.04], [0, 1, 0], [0, 0, 1]])
    by_vertex = space.with_vertex(mixing, 0, wanted[0])
    np.testing.assert_allclose(space.vertices(by_vertex), wanted, atol=1e-9)
    by_corner = space.with_corner(mixing, 0, wanted[0])
    np.testing.assert_allclose(space.corners(by_corner), wanted, atol=1e-9)
    # Seen from the first fit, the adjusted one has moved.
    again = space_of(data, by_corner, reference=mixing)
    np.testing.assert_allclose(again.corners(by_corner), wanted, atol=1e-9)


def test_signatures_stay_non_negative_and_peak_at_one(rng):
    _, mixing, data = mixture(rng, 3)
    moved = space_of(data, mixing).with_corner(mixing, 0, np.array([5, -2, -2]))
    assert moved.min() == 0
    assert moved.max(0).tolist() == [1, 1, 1]


def test_a_flat_simplex_is_not_held(rng):
    _, mixing, data = mixture(rng, 3)
    space = space_of(data, mixing)
    assert space.is_drawable(mixing)
    assert not space.is_drawable(space.with_curve(mixing, 0, mixing[:, 1]))
    assert not space.is_drawable(space.with_vertex(mixing, 0, np.array([-0.2, 0.6, 0.6])))


@pytest.mark.parametrize(
    ("n", "shown"), [(2, None), (3, None), (4, None), (7, None), (7, (1, 4, 6))]
)
def test_a_spot_lifts_to_a_point_that_is_drawn_there(rng, n, shown):
    projection = projection_of(n, shown)
    spots = rng.uniform(-1.5, 1.5, (50, 2)) * [1, n > 2]
    points = projection.from_screen(spots)
    np.testing.assert_allclose(points.sum(1), 1)
    np.testing.assert_allclose(projection.to_screen(points), spots, atol=1e-6)
    corners = np.eye(n)[list(projection.shown)]
    np.testing.assert_allclose(
        projection.from_screen(projection.to_screen(corners)), corners, atol=1e-6
    )


def test_a_tiny_region_of_a_large_grid_is_sampled_whole():
    region = np.zeros(1_000_000, bool)
    region[[5, 77, 999_999]] = True
    assert spread_positions(region, region.size, 100).tolist() == [5, 77, 999_999]


def test_a_region_curve_skips_gaps():
    data = Dataset(np.array([[1, 3, np.nan, 9], [2, 6, 1, 9]]))
    assert region_curve(data, np.array([1, 1, 1, 0], bool)).tolist() == [2, 4]
    assert region_curve(data, np.array([0, 0, 1, 0], bool)) is None


def test_signatures_that_nearly_coincide_are_not_drawable():
    space = AlphaSpace(np.eye(3), np.eye(3), np.ones((3, 1)), np.zeros(1, int), True)
    assert space.is_drawable(np.eye(3) + 0.2)
    assert not space.is_drawable(np.eye(3) + 20)
