import numpy as np
import pytest
from scipy.optimize import linprog

from bss_gui.core.errors import BssError
from bss_gui.methods import exact_simplex
from bss_gui.methods.camns import paper
from bss_gui.methods.scoring import best_pairs, correlations
from tests.methods.camns.mixtures import (
    algorithm,
    blobs,
    check,
    mixed,
    separated,
    with_pure_samples,
)


def largest_error(truth, maps):
    order = [j for _, j, _ in best_pairs(correlations(truth, maps))]
    return np.abs(maps[order] - truth).max()


@pytest.mark.parametrize("spare", [0, 3])
@pytest.mark.parametrize("n", range(2, 11))
def test_noise_free_mixtures_with_pure_samples_are_recovered(rng, n, spare):
    sources, mixing = with_pure_samples(rng, n, (40, 40)), rng.random((n + spare, n))
    found, maps = separated(np.tensordot(mixing / mixing.max(0), sources, 1))
    assert (algorithm(found), len(maps)) == ("exact", n)
    assert largest_error(sources, maps) < 1e-5


@pytest.mark.parametrize("channels", [4, 6])
def test_single_pure_samples_are_found_in_data_too_large_to_fit_whole(rng, channels):
    sources, mixing = with_pure_samples(rng, 4, (4, 300, 300)), rng.random((channels, 4))
    _, maps = separated(np.tensordot(mixing / mixing.max(0), sources, 1), 4)
    assert largest_error(sources, maps) < 1e-5


def test_faces_suffice_where_no_sample_is_pure(rng):
    sources = rng.uniform(0.2, 1, (4, 3000))
    sources[rng.integers(4, size=600), np.arange(600)] = 0
    mixing = rng.random((4, 4))
    found, maps = separated(mixing / mixing.max(0) @ sources, 4)
    assert largest_error(sources, maps) < 1e-5
    assert check(found, "Pure").level != "good"


@pytest.mark.parametrize("n", [2, 3])
def test_the_general_solver_agrees_with_the_papers(rng, n):
    values = np.tensordot(rng.random((5, n)), with_pure_samples(rng, n, (30, 30)), 1)
    (ours, our_maps), (theirs, their_maps) = (
        separated(values, n, each) for each in ("auto", "paper")
    )
    np.testing.assert_allclose(ours.model.mixing, theirs.model.mixing, atol=1e-8)
    np.testing.assert_allclose(our_maps, their_maps, atol=1e-5)
    assert not theirs.candidates[0].is_rejected


def test_only_vertices_pass_the_papers_test_of_extreme_points(rng):
    x = paper.unit_row_sums(rng.random((4, 3)) @ with_pure_samples(rng, 3, (200,)))
    c, d = paper.affine_set(x, 3)
    vertices = paper.extreme_points(c, d, rng)
    assert all(paper.is_extreme_point(c, d, vertex) for vertex in vertices)
    on_a_face, inside, outside = vertices[:2].mean(0), vertices.mean(0), 1.1 * vertices[0]
    assert not any(paper.is_extreme_point(c, d, alpha) for alpha in (on_a_face, inside, outside))


def test_the_papers_way_owns_up_on_noisy_data(rng):
    found, _ = separated(mixed(rng, blobs(rng, 3) + 0.3), 3, "paper")
    assert check(found, "Signatures").level == "warning"


def test_the_papers_way_refuses_four_sources(rng):
    with pytest.raises(BssError, match="2 or 3 sources"):
        separated(mixed(rng, blobs(rng, 4)), 4, "paper")


def test_no_vertex_can_move_to_enlarge_the_simplex(rng):
    sources = rng.gamma(2, size=(4, 400))
    scores = np.linalg.svd(sources, full_matrices=False)[2]
    vertices = np.linalg.inv(exact_simplex.min_volume_simplex(scores))
    assert (vertices @ scores).min() > -1e-5
    for slope in np.linalg.inv(vertices).T:
        best = linprog(-slope, -scores.T, np.zeros(400), [scores.mean(1)], [1], (None, None))
        assert -best.fun == pytest.approx(1, abs=1e-3)


def test_flat_pure_regions_are_not_taken_for_saturation(rng):
    labels = np.arange(600).reshape(20, 30) // 50
    sources = np.where(
        labels < 6, labels == np.arange(6)[:, None, None], rng.random((6, 20, 30)) / 6
    )
    found, maps = separated(mixed(rng, sources, noise=0), 6)
    assert check(found, "Left out").level == "good"
    assert largest_error(sources, maps) < 1e-5
