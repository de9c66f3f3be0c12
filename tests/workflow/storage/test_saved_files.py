"""Files of format version 1 must always open, and damaged ones must get a plain message."""

import json
import random
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import bss_gui
from bss_gui import BssError
from bss_gui.workflow.storage.project import save_project

FOLDER = Path(__file__).parents[2] / "fixtures" / "format_1"
ODD_VALUES = [None, True, -1, 0, 7, 10**30, 1e308, float("nan"), "", "x", "|O", "\0", [], [[]], {}]


def assert_expected(result, name):
    with np.load(FOLDER / "expected.npz") as expected:
        maps = expected[name]
    np.testing.assert_allclose(result.sources, maps, atol=1e-4 * np.abs(maps).max())


@pytest.mark.parametrize("name", ["images", "signals"])
def test_projects_and_recipes_of_version_1_give_their_maps(name):
    workspace = bss_gui.open_project(FOLDER / f"{name}.bssproj")
    assert len(workspace.runs) == 2
    for run in workspace.runs:
        key = f"{name}_{run.number}"
        assert_expected(run.result, key)
        assert_expected(bss_gui.run_recipe(FOLDER / f"{key}.json", workspace.data), key)


def test_a_project_of_version_1_keeps_its_names_and_drawings():
    workspace = bss_gui.open_project(FOLDER / "images.bssproj")
    assert workspace.run.result.names == ("Early", "Late", "Middle")
    assert workspace.run.hidden == (1,)
    assert workspace.regions[0].name == "Lesion"
    assert workspace.mask.sum() == workspace.regions[0].voxels.sum() == 480


def mutated(text, rng):
    """The record with one entry, at any depth, removed or replaced."""
    record = parent = json.loads(text)
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key]) or rng.random() < 0.15:
            break
        parent = parent[key]
    if rng.random() < 0.2:
        del parent[key]
    else:
        parent[key] = rng.choice(ODD_VALUES)
    return json.dumps(record)


def count_refusals(attempt, tries):
    """Anything but success or a `BssError` fails the test."""
    rng, refused = random.Random(0), 0
    for _ in range(tries):
        try:
            attempt(rng)
        except BssError:
            refused += 1
    return refused


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["images", "signals"])
def test_fuzzed_recipes_work_or_are_refused(name, tmp_path):
    text = (FOLDER / f"{name}_{2 if name == 'images' else 1}.json").read_text()
    data = bss_gui.open_project(FOLDER / f"{name}.bssproj").data

    def attempt(rng):
        (tmp_path / "recipe.json").write_text(mutated(text, rng))
        bss_gui.run_recipe(tmp_path / "recipe.json", data, fixed=True)

    assert 50 < count_refusals(attempt, 150) < 150


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("name", ["images", "signals"])
def test_fuzzed_projects_work_or_are_refused(name, saved_again, tmp_path):
    shutil.copy(FOLDER / "scan.nii.gz", tmp_path)
    project = shutil.copyfile(FOLDER / f"{name}.bssproj", tmp_path / "whole.bssproj")
    if saved_again:
        save_project(bss_gui.open_project(project), project)
    with zipfile.ZipFile(project) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}

    def attempt(rng):
        with zipfile.ZipFile(tmp_path / "fuzzed.bssproj", "w") as archive:
            for member, content in members.items():
                is_record = member == "project.json"
                archive.writestr(member, mutated(content, rng) if is_record else content)
        workspace = bss_gui.open_project(tmp_path / "fuzzed.bssproj")
        bss_gui.write_report(workspace, tmp_path / "report.html")

    assert 30 < count_refusals(attempt, 100) < 100


def test_cut_and_corrupted_projects_are_refused_or_unharmed(tmp_path):
    whole = (FOLDER / "signals.bssproj").read_bytes()

    def attempt(rng):
        at = rng.choice([rng.randrange(len(whole)), len(whole) - rng.randrange(1, 2000)])
        flipped = whole[:at] + bytes([whole[at] ^ rng.randrange(1, 256)]) + whole[at + 1 :]
        (tmp_path / "bad.bssproj").write_bytes(rng.choice([whole[:at], flipped, flipped]))
        assert_expected(bss_gui.open_project(tmp_path / "bad.bssproj").run.result, "signals_1")

    assert count_refusals(attempt, 150) > 75


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "newer BSS GUI"),
        ({"model": {"class": "Popen", "args": "true"}}, "damaged"),
        ({"colours": ['"><script>', "#000000", "#000000"]}, "damaged"),
        ({"settings": {"denoize": True}}, "no setting 'denoize'"),
        ({"mask": {"type": "|b1", "shape": [10**6] * 2, "order": "C", "zlib": ""}}, "limit"),
    ],
)
def test_a_recipe_that_cannot_be_used_says_why(change, message, tmp_path):
    record = json.loads((FOLDER / "images_2.json").read_text())
    (tmp_path / "recipe.json").write_text(json.dumps(record | change))
    with pytest.raises(BssError, match=message):
        bss_gui.read_recipe(tmp_path / "recipe.json")


def test_other_files_are_not_taken_for_ours(tmp_path):
    (tmp_path / "deep.json").write_text("[" * 100_000)
    for path in (FOLDER / "scan.nii.gz", FOLDER / "expected.npz", tmp_path / "deep.json"):
        for read in (bss_gui.read_recipe, bss_gui.open_project):
            with pytest.raises(BssError, match=f"{path.name} is not a BSS GUI"):
                read(path)
