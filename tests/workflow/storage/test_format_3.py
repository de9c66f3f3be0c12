"""Files of format version 3 must always open whole."""

from pathlib import Path

import pytest

import bss_gui
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.subject import Subject
from tests.workflow.storage.test_format_2 import assert_expected, assert_is_measured_afresh

FOLDER = Path(__file__).parents[2] / "fixtures" / "format_3"


def project_and_replay(name):
    project = bss_gui.open_project(FOLDER / f"{name}.bssproj")
    return project, run_plan(bss_gui.read_recipe(FOLDER / f"{name}_1.json"), Subject(project.data))


@pytest.mark.parametrize(("name", "n_runs"), [("images", 2), ("signals", 2), ("exam", 1)])
def test_projects_and_recipes_give_their_maps(name, n_runs):
    workspace = bss_gui.open_project(FOLDER / f"{name}.bssproj")
    assert len(workspace.runs) == n_runs
    for run in workspace.runs:
        key = f"{name}_{run.number}"
        replayed = bss_gui.run_recipe(FOLDER / f"{key}.json", workspace.data)
        for result in (run.result, replayed):
            assert_expected(result.sources, key, FOLDER)


def test_measurements_regions_and_the_figure_are_kept():
    project, replay = project_and_replay("images")
    assert_expected(project.measurements[0].maps["ttp"], "ttp", FOLDER)
    assert_is_measured_afresh(replay.measurements[0])
    for workspace in (project, replay):
        assert [found.request.model for found in workspace.measurements] == ["uptake", "tofts"]
        assert_expected(workspace.measurements[1].maps["ktrans"], "ktrans", FOLDER)
        assert_expected(workspace.regions[0].voxels, "region", FOLDER)
        assert workspace.run.result.names == ("Static", "Fast", "Slow")
        assert workspace.figure.panels[0].layer == "measured/ktrans"


def test_a_marked_tissue_and_its_region_are_kept():
    for workspace in project_and_replay("exam"):
        assert_expected(workspace.classes.labels, "classes", FOLDER)
        assert_expected(workspace.regions[0].voxels, "tissue", FOLDER)
