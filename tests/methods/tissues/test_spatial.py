import numpy as np
import pytest
from scipy import ndimage

from bss_gui.methods.tissues.spatial import effective_spacing, smooth


@pytest.mark.parametrize(("grid", "sigmas"), [((70, 33), (1, 4)), ((5, 40, 67), (2, 1, 3))])
def test_smoothing_matches_scipy(grid, sigmas):
    image = np.random.default_rng(0).normal(size=grid)
    expected = ndimage.gaussian_filter(image, sigmas, mode="constant", truncate=3)
    np.testing.assert_allclose(smooth(image, np.array(sigmas)), expected, atol=1e-5)


def test_a_short_axis_of_unknown_size_has_thick_slices():
    slices, rows, columns = effective_spacing((np.nan, 0.9, 0.9), (5, 200, 200))
    assert slices > 2
    assert rows == columns == 0.9


def test_small_specimens_are_treated_alike_at_any_scale():
    grid = (20, 128, 128)
    mouse, embryo = (effective_spacing(np.array([4, 1, 1]) * mm, grid) for mm in (0.1, 0.01))
    np.testing.assert_allclose(mouse, embryo)
