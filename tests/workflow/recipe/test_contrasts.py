"""A model that was fitted to one set of contrasts is never silently applied to another."""

import numpy as np
import pytest

import bss_gui
from bss_gui.workflow.recipe.file import record_plan
from tests.workflow import studies
from tests.workflow.batch.in_process import in_process

USUAL, OTHER = ("flair", "t1", "t2"), ("adc", "dwi", "t2")
OPTIONS = {"method": "nmf", "n_sources": 2, "register": False, "correct_bias": False}


def write_exam(folder, names):
    folder.mkdir()
    for name, image in zip(names, studies.mixtures(int(names == OTHER)), strict=False):
        studies.write_nifti(folder / f"{name}.nii", image[None])
    return folder


@pytest.fixture
def result(tmp_path):
    return bss_gui.separate(write_exam(tmp_path / "usual", USUAL), **OPTIONS)


def test_an_exam_opens_in_the_order_of_the_recipe(result, tmp_path):
    exam = write_exam(tmp_path / "renamed", ("c_flair", "a_t1", "b_t2"))
    assert bss_gui.load(exam).channel_names != result.data.channel_names
    again = bss_gui.run_recipe(record_plan(result), exam, fixed=True)
    assert again.data.channel_names == result.data.channel_names
    np.testing.assert_allclose(again.sources, result.sources, atol=1e-3)


@pytest.mark.parametrize(("fixed", "words"), [(True, "ADC, DWI"), (False, "not be matched")])
def test_other_contrasts_get_a_warning(result, tmp_path, fixed, words):
    exam = write_exam(tmp_path / "other", OTHER)
    again = bss_gui.run_recipe(record_plan(result), exam, fixed=fixed)
    assert any(words in check.finding for check in again.checks if check.level == "warning")


def test_a_joint_fit_refuses_a_subject_with_other_contrasts(tmp_path):
    exams = [write_exam(tmp_path / f"p{i}", names) for i, names in enumerate((OTHER, USUAL, USUAL))]
    with in_process():
        outcomes = bss_gui.run_batch(exams, None, tmp_path / "out", joint=True, **OPTIONS)
    assert [outcome.status for outcome in outcomes] == ["failed", "done", "done"]
    assert "ADC, DWI" in outcomes[0].message
