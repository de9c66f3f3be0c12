import numpy as np

from bss_gui.core.rendering import composite, levels_of, overlay


def test_levels_ignore_hot_pixels_but_not_sparse_maps(rng):
    image = rng.random(1_000_000)
    image[:3] = 1e9, np.nan, np.inf
    assert 0.9 < levels_of(image)[1] <= 1
    sparse = np.zeros(1_000_000)
    sparse[1] = 5
    assert levels_of(sparse) == (0, 5)
    assert levels_of(np.full(4, np.nan)) == (0, 1)


def test_colours_add_and_the_threshold_uncovers_the_anatomy():
    layers = np.array([[[1, 0.1]], [[1, 0]]]), ["#ff0000", "#0000ff"], [(0, 1)] * 2
    assert composite(*layers)[0, 0].tolist() == [255, 0, 255]
    blended = overlay(np.ones((1, 2)), *layers, opacity=1, threshold=0.2)
    assert blended[0].tolist() == [[127, 0, 127], [255, 255, 255]]
