import csv
from dataclasses import replace

import numpy as np
import pytest

import bss_gui
from bss_gui.core.errors import BssError
from bss_gui.workflow.batch.correcting import SubjectMissing, open_subject, save_correction
from bss_gui.workflow.batch.manifest import read_batch, write_batch
from bss_gui.workflow.batch.report import refresh_outputs
from bss_gui.workflow.batch.review import GroupColumnNeeded, read_groups, update_review
from bss_gui.workflow.batch.study import read_study
from bss_gui.workflow.recipe.file import record_plan
from bss_gui.workflow.regions.making import voxels_from
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.steps import Dominated
from bss_gui.workflow.workspace import as_workspace
from tests.workflow import studies
from tests.workflow.batch.in_process import in_process
from tests.workflow.batch.subjects import summary, write_subject


def write_lesion(folder, i, level=0.5):
    maps = write_subject(folder / "scratch.nii", i)
    lesion = maps[1] + maps[2] > level * maps.max()
    studies.write_nifti(folder / f"p{i}_lesion.nii", lesion[None].astype(float))
    return int(lesion.sum())


def run(folder, **options):
    options |= {"joint": True, "n_sources": 3, "regions": "{name}_lesion.nii"}
    with in_process():
        return bss_gui.run_batch(sorted(folder.glob("p?.nii")), None, folder / "out", **options)


def small_study(folder):
    for i in range(3):
        write_subject(folder / f"p{i}.nii", i)
        write_lesion(folder, i)
    run(folder)
    return folder / "out"


def lesion_rows(out):
    with (out / "values.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["region"] == "lesion"]
    return {row["subject"]: row for row in rows if row["quantity"] == "Voxels"}


@pytest.fixture
def out(tmp_path):
    return small_study(tmp_path)


def correct(out, index):
    """Halve the subject's lesion, and return its new size."""
    workspace = open_subject(read_study(out), index)
    (lesion,) = workspace.regions
    voxels = lesion.voxels & (np.arange(lesion.voxels.shape[-1]) % 2 == 0)
    save_correction(out, f"p{index}", replace(workspace, regions=(replace(lesion, voxels=voxels),)))
    refresh_outputs(out)
    return int(voxels.sum())


def test_a_correction_reaches_every_output_and_reopens(out):
    before, report = summary(out), (out / "study.html").read_text("utf-8")
    size = correct(out, 1)
    row = lesion_rows(out)["p1"]
    assert (row["value"], row["review"], row["manual"]) == (str(size), "accepted", "yes")
    changed = {key for key, value in summary(out)["p1"].items() if value != before["p1"][key]}
    assert {key.split()[0] for key in changed} == {"review", "manual", "lesion"}
    assert summary(out)["p0"] == before["p0"]
    assert "manual" not in report
    assert "1 corrected manually" in (out / "study.html").read_text("utf-8")
    assert open_subject(read_study(out), 1).regions[0].voxels.sum() == size


def test_running_again_repeats_only_changed_region_files_and_keeps_corrections(out):
    size = correct(out, 0)
    update_review(out, {"p1": {"decision": "accepted", "group": "a"}})
    new_size = write_lesion(out.parent, 1, level=0.9)
    assert [outcome.resumed for outcome in run(out.parent)] == [True, False, True]
    rows = lesion_rows(out)
    assert (rows["p0"]["value"], rows["p0"]["manual"]) == (str(size), "yes")
    assert (rows["p1"]["value"], rows["p1"]["group"]) == (str(new_size), "a")
    assert rows["p1"]["review"] == "not reviewed"


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_correction_outlasts_a_change_to_its_file(out, overwrite):
    size = correct(out, 0)
    write_lesion(out.parent, 0, level=0.9)
    assert "its correction was kept" in run(out.parent, overwrite=overwrite)[0].message
    row = lesion_rows(out)["p0"]
    assert (row["value"], row["manual"]) == (str(size), "yes")


def test_overwriting_keeps_the_regions_that_the_user_made_from_maps(tmp_path):
    def with_region(workspace, name, source):
        steps = (Dominated(source),)
        region = Region(name, "#ff0000", voxels_from(steps, workspace), steps=steps)
        return replace(workspace, regions=(*workspace.regions, region))

    def batch(source):
        work = as_workspace(bss_gui.separate(scans[0], n_sources=3))
        recipe = record_plan(with_region(work, "automatic", source))
        with in_process():
            bss_gui.run_batch(scans, recipe, out, overwrite=True)
        return open_subject(read_study(out), 1)

    scans, out = [tmp_path / "p0.nii", tmp_path / "p1.nii"], tmp_path / "out"
    for i, scan in enumerate(scans):
        write_subject(scan, i)
    corrected = with_region(batch(0), "added", 1)
    save_correction(out, "p1", corrected)
    for source in (2, 1):
        regions = {region.name: region for region in batch(source).regions}
        np.testing.assert_array_equal(regions["added"].voxels, corrected.regions[-1].voxels)
        assert regions["automatic"].steps == (Dominated(source),)


def test_a_correction_keeps_the_warnings_that_compare_a_subject_with_the_study(tmp_path):
    for i in range(2):
        write_subject(tmp_path / f"p{i}.nii", i)
    data = bss_gui.load(tmp_path / "p0.nii")
    recipe = record_plan(bss_gui.separate(data, n_sources=3, mask=np.ones(data.grid, bool)))
    with in_process():
        bss_gui.run_batch([tmp_path / "p1.nii"], recipe, out := tmp_path / "out")
    before = summary(out)["p1"]
    assert "mask was made for other data" in before["message"]
    for _ in range(2):
        save_correction(out, "p1", open_subject(read_study(out), 0))
    refresh_outputs(out)
    assert summary(out)["p1"] == before | {"review": "accepted", "manual": "yes"}


def test_one_subject_cannot_be_saved_as_another(out):
    with pytest.raises(SubjectMissing):
        save_correction(out, "p0", open_subject(read_study(out), 1))


def test_an_excluded_subject_leaves_the_values_and_the_groups(out):
    table = out.parent / "participants.tsv"
    table.write_text("participant_id\tgroup\np0\ta\np1\ta\np2\tb\n")
    update_review(out, {"p1": {"decision": "excluded"}})
    run(out.parent, groups=table)
    assert {name: row["group"] for name, row in lesion_rows(out).items()} == {"p0": "a", "p2": "b"}
    assert summary(out)["p1"]["review"] == "excluded"
    study = read_study(out)
    groups = study.by_group(study.measures["lesion: Voxels"])
    assert {name: members.tolist() for name, members in groups.items()} == {"a": [0], "b": [2]}


def test_an_excluded_subject_is_not_the_typical_one(out):
    update_review(out, {"p0": {"decision": "excluded"}})
    study = read_study(out)
    assert study.typical is study.overviews[1]


def test_a_study_is_not_resumed_by_another_version(out):
    write_batch(out, replace(read_batch(out), version="0.2.9"))
    with pytest.raises(BssError, match="another version"):
        run(out.parent)
    assert {outcome.status for outcome in run(out.parent, overwrite=True)} == {"done"}


def test_groups_are_matched_by_whole_words(tmp_path):
    table = tmp_path / "groups.csv"
    table.write_text("Subject;Age;Study arm\nsub-1;40;None\nsub-11;41;drug\nsub-2;42;n/a\n")
    names = ["sub-01_dce", "SUB-11", "sub-02", "sub-111"]
    with pytest.raises(GroupColumnNeeded):
        read_groups(table, names)
    expected = {"sub-01_dce": "None", "SUB-11": "drug", "sub-02": ""}
    assert read_groups(table, names, "Study arm") == expected
    with pytest.raises(BssError, match="matches the study's subjects"):
        read_groups(table, ["other"], "age")
