"""Files of format version 2 must always open whole."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

import bss_gui
from bss_gui.core.display import Style
from bss_gui.workflow.batch.correcting import open_subject, save_correction
from bss_gui.workflow.batch.report import refresh_outputs
from bss_gui.workflow.batch.study import read_study
from bss_gui.workflow.measure.maps import measure_prepared
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.subject import Subject

FOLDER = Path(__file__).parents[2] / "fixtures" / "format_2"


def assert_expected(values, name, folder=FOLDER):
    with np.load(folder / "expected.npz") as saved:
        expected = saved[name].astype(float)
    # Another computer rounds otherwise, which can tip a few voxels over a limit.
    size = np.nanmax(np.abs(expected), initial=0, where=np.isfinite(expected))
    assert np.isclose(values, expected, 0, 1e-3 * size, equal_nan=True).mean() > 0.995, name


def assert_is_measured_afresh(measurement):
    """A replayed recipe gets the current uptake model, which no longer blunts a sharp bolus."""
    fresh = measure_prepared(MeasureRequest(model="uptake"), measurement.inputs)
    np.testing.assert_equal(measurement.maps, fresh.maps)


def assert_holds_what_was_made(workspace, *, is_replay=False):
    assert [found.request.model for found in workspace.measurements] == ["uptake", "tofts"]
    uptake, tofts = workspace.measurements
    if is_replay:
        assert_is_measured_afresh(uptake)
    for measurement in [tofts] if is_replay else [uptake, tofts]:
        for name in measurement.maps.keys() - {"ttp"}:  # That map was added in a later release.
            assert_expected(measurement.maps[name], name)
    assert_expected(workspace.classes.labels, "classes")
    assert_expected(workspace.regions[0].voxels, "region")
    assert workspace.run.result.names == ("Static", "Fast", "Slow")
    assert workspace.voxel_size == (5, 4.5, 4.5)
    assert (workspace.figure.width, workspace.figure.panels[0].layer) == (88, "measured/ktrans")
    assert workspace.display.styles["measured/ktrans"] == Style((0, 0.5), 0.1, "magma")


def test_steps_and_readings_that_came_later_are_off():
    workspace = bss_gui.open_project(FOLDER / "images.bssproj")
    replayed = bss_gui.run_recipe(FOLDER / "images_1.json", workspace.data)
    for settings in (workspace.complete_settings, workspace.run.result.settings, replayed.settings):
        assert settings["register"] is False and settings["correct_bias"] is False
    assert workspace.data.origin.options.exam is False


@pytest.mark.parametrize("name", ["images", "signals"])
def test_projects_and_recipes_give_their_maps(name):
    workspace = bss_gui.open_project(FOLDER / f"{name}.bssproj")
    assert len(workspace.runs) == 2
    for run in workspace.runs:
        key = f"{name}_{run.number}"
        assert_expected(run.result.sources, key)
        assert_expected(bss_gui.run_recipe(FOLDER / f"{key}.json", workspace.data).sources, key)


def test_the_project_and_its_recipe_hold_all_that_was_made_from_the_maps():
    project = bss_gui.open_project(FOLDER / "images.bssproj")
    assert_holds_what_was_made(project)
    assert project.run.result.corrections.motion and project.run.result.repeatability
    assert project.runs[1].result.fit.known_sources == (0,) and len(project.signatures) == 1
    assert (project.run.hidden, project.display.zoom) == ((0,), 2)
    recipe = bss_gui.read_recipe(FOLDER / "images_1.json")
    assert_holds_what_was_made(run_plan(recipe, Subject(project.data)), is_replay=True)


def test_a_recording_keeps_its_events_filters_and_removed_sources():
    project = bss_gui.open_project(FOLDER / "signals.bssproj")
    assert [event.label for event in project.data.events] == ["Cue"]
    assert (project.run.removed, project.run.result.settings["notch"]) == ((1,), (50,))
    assert bss_gui.read_recipe(FOLDER / "signals_2.json").separation.removed == (1,)


def assert_as_saved(name):
    """Later releases read or prepare the data of these projects in another way."""
    project = bss_gui.open_project(FOLDER / "changed_rules" / f"{name}.bssproj")
    found = {name: project.runs[0].result.sources}
    if name == "contrasts":
        found["classes"] = project.classes.labels
    if name == "echoes":
        found["t2"] = project.measurements[0].maps["t2"]
    for key, values in found.items():
        assert_expected(values, key, FOLDER / "changed_rules")
    return project


@pytest.mark.parametrize("name", ["contrasts", "echoes", "recording"])
def test_projects_open_as_saved_although_the_defaults_have_changed(name):
    project = assert_as_saved(name)
    for settings in (project.complete_settings, project.run.result.settings):
        assert not {"register", "correct_bias"} & {k for k, v in settings.items() if v is not False}


@pytest.mark.parametrize("name", ["contrasts", "echoes"])
def test_the_listed_files_open_even_if_the_rules_for_folders_refuse_them(name, monkeypatch):
    def refuse(*_):
        raise bss_gui.BssError("This folder holds several collections.")

    monkeypatch.setattr("bss_gui.io.load.read_folder", refuse)
    assert_as_saved(name)


def test_a_study_opens_with_its_regions_and_can_be_corrected(tmp_path):
    with zipfile.ZipFile(FOLDER / "study.zip") as archive:
        archive.extractall(tmp_path)
    study = read_study(tmp_path / "out")
    workspace = open_subject(study, 1)
    assert workspace.regions[0].voxels.sum() == study.measures["lesion: Voxels"][1] > 0
    save_correction(tmp_path / "out", "p1", workspace)
    assert refresh_outputs(tmp_path / "out").review_label(1) == "Accepted, manual"
