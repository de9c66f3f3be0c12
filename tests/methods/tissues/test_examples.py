import numpy as np
import pytest

from bss_gui.core.errors import BssError
from bss_gui.methods.tissues.description import describe_tissues
from bss_gui.methods.tissues.examples import add_examples
from bss_gui.methods.tissues.fitting import fit_tissues

SPACING = (3, 1, 1)
GRID = (3, 80, 96)
LESION, TWIN, FLUID, INNER, OUTER = (40, 26), (40, 70), (40, 48), (22, 48), (8, 48)


def click(*points, radius=2):
    marks = np.zeros(GRID, bool)
    for row, column in points:
        marks[1, row - radius : row + radius + 1, column - radius : column + radius + 1] = True
    return marks


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.fixture(scope="module")
def exam(phantom):
    return phantom(GRID, lesions=[LESION, TWIN])


@pytest.fixture(scope="module")
def blind(exam):
    return fit_tissues(exam[0], spacing=SPACING, count=8)[0]


@pytest.fixture
def add(exam, blind):
    return lambda *examples, **options: add_examples(
        blind, exam[0], None, SPACING, examples=examples, **options
    )


def test_example_maps_come_first_in_order(exam, add):
    model, maps = add(click(OUTER), click(LESION), click(FLUID), click(INNER))
    tissues = exam[1]
    assert len(maps) == len(model.reproducibility) == model.signatures.shape[1] == 8
    for tissue, image in zip(tissues[[1, 3, 0, 2]], maps[:4], strict=True):
        assert correlation(tissue, image) > 0.8
    np.testing.assert_allclose(maps.sum(0), tissues.any(0), atol=1e-4)
    assert model.reproducibility[:4].min() > 0.9
    assert describe_tissues(model, ["T1w", "T2w", "FLAIR"])[1].startswith("very bright on FLAIR")


def test_a_click_finds_a_tissue_that_the_blind_model_lacks(exam):
    values, tissues = exam
    coarse, _ = fit_tissues(values, spacing=SPACING, fit_mask=~tissues[3], count=3)
    _, maps = add_examples(coarse, values, None, SPACING, examples=[click(LESION)])
    assert len(maps) == 4
    assert maps[0][click(LESION)].mean() > 0.7
    assert maps[0][~tissues[3]].mean() < 0.03


def test_a_counter_example_removes_a_look_alike(add):
    assert add(click(LESION))[1][0][click(TWIN)].mean() > 0.5
    maps = add(click(LESION), counter_examples=[click(TWIN)])[1]
    assert maps[0][click(TWIN)].max() < 0.1
    assert maps[0][click(LESION)].mean() > 0.7


def test_a_counter_example_of_another_tissue_does_no_harm(exam, add):
    maps = add(click(INNER), counter_examples=[click(FLUID)])[1]
    assert correlation(maps[0], exam[1][2]) > 0.85


def test_one_example_can_join_different_tissues(exam, add):
    assert correlation(add(click(LESION, FLUID))[1][0], exam[1][0] | exam[1][3]) > 0.8


@pytest.mark.parametrize("size", ["voxel", "whole tissue"])
def test_examples_of_any_size(exam, add, size):
    tissue = exam[1][1]
    maps = add(click(OUTER, radius=0) if size == "voxel" else tissue)[1]
    assert correlation(maps[0], tissue) > 0.8


def test_every_example_gets_a_map_beyond_the_limit(add):
    model, maps = add(click(LESION), click(FLUID), click(OUTER), max_count=2)
    assert len(maps) == model.n_sources == 3


def test_the_model_reproduces_and_reorders_its_maps(exam, add):
    model, maps = add(click(LESION), counter_examples=[click(TWIN)])
    np.testing.assert_array_equal(model.memberships(exam[0], None, SPACING), maps)
    reordered = model.with_sources([3, 0]).memberships(exam[0], None, SPACING)
    np.testing.assert_array_equal(reordered, maps[[3, 0]])


def test_the_blind_model_is_unchanged(exam, blind, add):
    before = blind.memberships(exam[0], None, SPACING)
    add(click(LESION))
    np.testing.assert_array_equal(add()[1], before)


def test_applies_to_a_lesion_elsewhere_in_another_subject(phantom, add):
    values, tissues = phantom((4, 70, 70), seed=1, lesions=[(50, 40)])
    values[0, :, :12] = np.nan
    maps = add(click(LESION))[0].for_other_subjects().memberships(40 * values, None, SPACING)
    assert correlation(maps[0], tissues[3]) > 0.8


def test_unusable_examples_are_explained(add):
    with pytest.raises(BssError, match="Example 2 marks no usable voxel"):
        add(click(LESION), click((2, 2)))
    with pytest.raises(BssError, match="shape"):
        add(np.ones((4, 4), bool))
    with pytest.raises(BssError, match="for each example"):
        add(click(LESION), counter_examples=[])


def test_a_further_stroke_in_normal_tissue_does_not_flood_it(phantom):
    values, tissues = phantom((3, 112, 128), lesions=((56, 36),))
    marks = np.zeros_like(tissues[3])
    marks[1, 55:58, 35:38] = marks[1, 48:50, 35:37] = True
    assert tissues[2, 1, 48, 35]
    model = fit_tissues(values, spacing=(3, 2, 2))[0]
    lesion = add_examples(model, values, spacing=(3, 2, 2), examples=[marks])[1][0] > 0.5
    assert lesion[marks].all()
    assert lesion[tissues[2]].mean() < 0.1


def test_a_counter_example_inside_a_widespread_tissue_acts_locally(exam, add):
    far_side = (GRID[1] - OUTER[0], OUTER[1])
    tissue = add(click(OUTER), counter_examples=[click(far_side)])[1][0] > 0.5
    assert not tissue[click(far_side)].any()
    assert tissue[exam[1][1]].mean() > 0.75


def test_a_click_where_one_contrast_is_missing(exam):
    values = exam[0].copy()
    values[0, :, :50] = np.nan
    model = fit_tissues(values, spacing=SPACING)[0]
    maps = add_examples(model, values, spacing=SPACING, examples=[click(LESION)])[1]
    assert maps[0][click(LESION)].mean() > 0.8
    assert maps[0][~exam[1][3]].mean() < 0.03


def test_examples_can_be_added_to_a_model_with_examples_from_another_subject(exam, add):
    borrowed = add(click(LESION))[0].for_other_subjects()
    before = borrowed.memberships(exam[0], None, SPACING)
    maps = add_examples(borrowed, exam[0], None, SPACING, examples=[click(FLUID)], max_count=9)[1]
    assert correlation(maps[0], exam[1][0]) > 0.8
    assert correlation(maps[1], before[0]) > 0.95
