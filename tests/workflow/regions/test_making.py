from dataclasses import replace

import numpy as np
import pytest

from bss_gui.core.errors import BssError
from bss_gui.workflow.regions import levels, shapes
from bss_gui.workflow.regions.making import voxels_from
from bss_gui.workflow.regions.steps import (
    Combine,
    Dominated,
    FillHoles,
    InClusters,
    Invert,
    LargeParts,
    LargestPart,
    Margin,
    PartsAt,
    Threshold,
    WithinDistance,
)
from tests.workflow.regions.scenes import CORE, GRID, RIM, SPECK, block, maps_of, separated

BRIGHT = Threshold("source/1", 100)


@pytest.fixture(scope="module")
def work():
    return separated()


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([BRIGHT], RIM | SPECK),
        ([Threshold("share/0", None, 50)], RIM | SPECK),
        ([Threshold("channel/3", 150, 250)], RIM | SPECK),
        ([Dominated(1)], RIM | SPECK),
        ([Dominated(0), Invert()], RIM | SPECK),
        ([BRIGHT, LargestPart()], RIM),
        ([BRIGHT, PartsAt(((2, 18, 22),))], SPECK),
        ([BRIGHT, PartsAt(((2, 18, 22), (2, 5, 5)))], RIM | SPECK),
        ([BRIGHT, LargeParts(6)], RIM | SPECK),
        ([BRIGHT, LargeParts(7)], RIM),
        ([BRIGHT, FillHoles()], RIM | CORE | SPECK),
        ([BRIGHT, Combine("subtract", (BRIGHT, LargestPart()))], SPECK),
        ([BRIGHT, FillHoles(), Combine("intersect", (Dominated(0),))], CORE),
        ([BRIGHT, LargestPart(), Combine("join", (BRIGHT,))], RIM | SPECK),
        ([BRIGHT, FillHoles(), Margin(-2)], block((1, 5), (6, 10), (6, 10))),
        ([BRIGHT, FillHoles(), Margin(-1, "voxels")], block((2, 4), (5, 11), (5, 11))),
        ([Threshold("source/1", 1e9), LargestPart(), FillHoles(), Margin(3)], block((0, 0))),
    ],
)
def test_steps_give_their_voxels(work, steps, expected):
    np.testing.assert_array_equal(voxels_from(tuple(steps), work), expected)


@pytest.mark.parametrize("distance", [1, 2.5, 4])
def test_a_margin_is_in_millimetres_on_every_axis(work, distance, monkeypatch):
    monkeypatch.setattr(shapes, "SLAB_VOXELS", 1)
    offsets = (np.indices(GRID).T - (1, 5, 28)) * (3, 1, 1)
    grown = voxels_from((Margin(distance),), work, block((1, 2), (5, 6), (28, 29)))
    np.testing.assert_array_equal(grown, distance >= np.linalg.norm(offsets, axis=-1).T)


@pytest.mark.parametrize("distance", [1, 3.5, 8])
def test_a_distance_limit_is_a_ball_in_millimetres_around_each_seed(work, distance):
    seeds = (1, 5, 28), (4, 20, 3)
    offsets = [(np.indices(GRID).T - seed) * (3, 1, 1) for seed in seeds]
    near = distance >= np.linalg.norm(offsets, axis=-1).min(0).T
    kept = voxels_from((WithinDistance(seeds, distance),), work, block((0, 5)))
    np.testing.assert_array_equal(kept, near & block((0, 5)))


def test_a_threshold_never_takes_voxels_that_were_not_solved():
    mask = block((0, 3))
    low = voxels_from((Threshold("source/1", None, 100),), separated(mask=mask))
    np.testing.assert_array_equal(low, mask & ~RIM & ~SPECK)


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ((Threshold("measured/t2", 1),), "no map"),
        ((Dominated(5),), "no map"),
        ((InClusters((1,)),), "tissue maps"),
        ((BRIGHT, PartsAt(((0, 0, 0),))), "not selected"),
        ((BRIGHT, PartsAt(((99, 0),))), "not selected"),
        ((BRIGHT, Margin(1)), "voxel size"),
    ],
)
def test_a_step_that_cannot_be_taken_says_why(work, steps, complaint):
    with pytest.raises(BssError, match=complaint):
        voxels_from(steps, replace(work, data=replace(work.data, affine=None, spacing=None)))


def test_first_limits_part_the_lesion_from_the_rest():
    normal, lesion = maps_of()
    sample = levels.nonzero_sample(lesion)
    assert 10 < levels.otsu_level(sample) < 200
    assert levels.limits_around(lesion, (2, 5, 5), sample) == (pytest.approx(105, abs=3), None)
    dark = levels.limits_around(normal, (2, 5, 5), levels.nonzero_sample(normal))
    assert dark == (None, pytest.approx(55, abs=3))
