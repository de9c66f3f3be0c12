"""Work that was saved in format 1, with every kind of preparation."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bss_gui
from bss_gui.methods.preparation import motion
from bss_gui.workflow.storage.project import save_project

FOLDER = Path(__file__).parents[2] / "fixtures" / "format_1" / "prepared"
MOVED = 2  # Format 1 did not keep this run's displacements, so a better correction may differ.


@pytest.fixture(scope="module")
def workspace():
    return bss_gui.open_project(FOLDER / "prepared.bssproj")


@pytest.mark.parametrize("number", range(1, 7))
def test_runs_and_recipes_give_their_maps(workspace, number):
    with np.load(FOLDER / "expected.npz") as saved:
        expected = saved[f"run_{number}"]
    repeated = bss_gui.run_recipe(FOLDER / f"run_{number}.json", FOLDER / "moving.nii.gz")
    for result in (workspace.runs[number - 1].result, repeated):
        change = np.linalg.norm(result.sources - expected) / np.linalg.norm(expected)
        assert change < (0.1 if number == MOVED else 1e-4)


def test_names_regions_and_the_account_of_the_fit_survive(workspace):
    assert workspace.runs[1].result.names[1] == "Schnell é"
    assert workspace.regions[0].name == "Lesion"
    assert "pure regions" in workspace.runs[0].result.fit.description


def test_only_the_run_with_motion_correction_warns_that_its_maps_differ(workspace):
    warned = [
        run.number
        for run in workspace.runs
        if any(c.level == "warning" and "0.1.0" in c.finding for c in run.result.checks)
    ]
    assert warned == [MOVED]
    assert "0.1.0" in str(replace(workspace, current=MOVED).all_checks())


def test_once_saved_again_motion_is_never_sought_again(workspace, tmp_path, monkeypatch):
    moved = workspace.runs[MOVED - 1].result
    assert moved.corrections.motion.displacements.any()
    save_project(workspace, tmp_path / "again.bssproj")
    bss_gui.export(moved, tmp_path / "maps")
    monkeypatch.delattr(motion, "register")
    for old, new in zip(
        workspace.runs, bss_gui.open_project(tmp_path / "again.bssproj").runs, strict=True
    ):
        np.testing.assert_array_equal(new.result.sources, old.result.sources)
    repeated = bss_gui.run_recipe(tmp_path / "maps", workspace.data)
    np.testing.assert_array_equal(repeated.sources, moved.sources)
