"""A recipe finds its DICOM series in subjects whose series are numbered differently."""

import numpy as np
import pytest

import bss_gui
from bss_gui import BssError
from bss_gui.workflow.recipe.file import recipe_text, record_plan
from tests.io.formats.dicom.scanner import echoes, write_series
from tests.workflow.studies import mixtures


def subject(folder, **descriptions):
    """Keywords are like s5="T2 map". The slope tells which series was opened."""
    for name, description in descriptions.items():
        number, values = int(name[1:]), (10 * mixtures()[:4, :1]).astype(np.uint16)
        tags = {"SeriesDescription": description, "RescaleSlope": number, "RescaleIntercept": 0}
        write_series(folder, values + len(folder.name), echoes, number, **tags)
    return folder


def recipe_for(folder, **options):
    return record_plan(bss_gui.separate(bss_gui.load(folder, **options), n_sources=3))


def applied(recipe, folder):
    result = bss_gui.run_recipe(recipe, folder, fixed=True)
    return result.data.slopes[0, 0], "Series" in [check.topic for check in result.checks]


def test_a_chosen_series_is_found_by_its_description(tmp_path):
    recipe = recipe_for(subject(tmp_path / "a", s5="Liver", s6="Kidney"), series="5")
    assert "liver" not in recipe_text(recipe).lower()
    assert applied(recipe, tmp_path / "a") == (5, False)
    assert applied(recipe, subject(tmp_path / "bb", s5="Kidney", s7="LIVER")) == (7, False)
    for name, series in {
        "lacks": {"s6": "Kidney"},
        "twice": {"s6": "Liver", "s7": "Liver"},
    }.items():
        with pytest.raises(BssError, match=r"(?s)--series.*Series 5 Spleen"):
            applied(recipe, subject(tmp_path / name, s5="Spleen", **series))


def test_repeats_of_one_description_keep_their_place(tmp_path):
    recipe = recipe_for(subject(tmp_path / "a", s5="Liver", s6="Liver"), series="6")
    assert applied(recipe, subject(tmp_path / "bb", s6="Liver", s9="Liver")) == (9, False)


def test_a_guessed_series_settles_a_choice_and_another_is_never_taken_silently(tmp_path):
    recipe = recipe_for(subject(tmp_path / "a", s5="Liver"))
    assert applied(recipe, subject(tmp_path / "bb", s5="Kidney", s7="Liver")) == (7, False)
    assert applied(recipe, subject(tmp_path / "ccc", s5="Kidney")) == (5, True)


def test_a_series_without_a_description_goes_by_its_number_with_a_warning(tmp_path):
    recipe = recipe_for(subject(tmp_path / "a", s5="", s6=""), series="6")
    assert applied(recipe, tmp_path / "a") == (6, False)
    assert applied(recipe, subject(tmp_path / "bb", s6="", s7="")) == (6, True)
