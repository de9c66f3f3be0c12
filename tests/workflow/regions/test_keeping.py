"""Regions and classes in label images, projects and recipes."""

import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

import bss_gui
from bss_gui.core.errors import BssError
from bss_gui.io.masks import save_mask
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.recipe.file import record_plan
from bss_gui.workflow.regions.files import load_regions, write_regions
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.steps import (
    Combine,
    Dominated,
    LargestPart,
    PartsAt,
    Threshold,
    WithinDistance,
)
from bss_gui.workflow.storage.project import save_project
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import as_workspace
from tests.workflow.regions.scenes import (
    AFFINE,
    CORE,
    GRID,
    RIM,
    SPECK,
    block,
    maps_of,
    outlines,
    separated,
    with_region,
)

BRIGHT, EVERYWHERE = Threshold("share/1", 50), np.ones(GRID, bool)


def with_tissue_region(work, name, position):
    return with_region(work, name, Dominated(int(work.classes.labels[position]) - 1))


def tissue_maps(mask=EVERYWHERE, **settings):
    result = bss_gui.separate(separated().data, "tissues", n_sources=2, mask=mask, **settings)
    return as_workspace(result)


@pytest.fixture(scope="module")
def work():
    work = replace(separated(mask=EVERYWHERE), voxel_size=(2, 1, 1))
    work = replace(work, regions=(Region("Drawn", "#00ff00", CORE),))
    work = with_region(work, "Rim", BRIGHT, Combine("intersect", (BRIGHT, LargestPart())))
    seeds = ((2, 18, 22),)
    work = with_region(work, "Clicked", BRIGHT, WithinDistance(seeds, 9), PartsAt(seeds))
    return with_region(work, "Class", Dominated(1))


def voxels_by_name(workspace):
    return {region.name: region.voxels.tobytes() for region in workspace.regions}


def write_labels(path, values):
    nib.save(nib.Nifti1Image(values.T, AFFINE[:, [2, 1, 0, 3]]), path)
    return path


def test_a_label_image_and_its_tables_come_back_as_the_regions(work, tmp_path):
    regions = (Region('Ödem "a"\nb', "#ff0080", RIM), Region("Core", "#00ff00", CORE))
    write_regions(replace(work, regions=regions), tmp_path)
    image = nib.load(tmp_path / "regions.nii.gz")
    np.testing.assert_array_equal(np.asarray(image.dataobj).T, RIM + 2 * CORE)
    np.testing.assert_allclose(image.affine, AFFINE[:, [2, 1, 0, 3]])
    for name, line in (
        ("regions_itksnap.txt", "1 255 0 128 1 1 1 \"Ödem 'a' b\""),
        ("regions_slicer.ctbl", "1 Ödem_'a'_b 255 0 128 255"),
    ):
        assert line in (tmp_path / name).read_text(encoding="utf-8").splitlines()
        rim, core = load_regions(tmp_path / "regions.nii.gz", work.data)
        assert (rim.name, rim.colour, core.name) == ("Ödem 'a' b", "#ff0080", "Core")
        np.testing.assert_array_equal(core.voxels, CORE)
        (tmp_path / name).unlink()


def test_an_overlap_has_a_label_of_its_own(work, tmp_path):
    regions = (Region("Whole", "#ff0080", RIM | CORE), Region("Bright", "#00ff00", RIM | SPECK))
    write_regions(replace(work, regions=regions), tmp_path)
    found = replace(work, regions=load_regions(tmp_path / "regions.nii.gz", work.data))
    expected = {"Whole": CORE, "Bright": SPECK, "Whole & Bright": RIM}
    assert voxels_by_name(found) == {name: voxels.tobytes() for name, voxels in expected.items()}


def test_files_without_a_table_do_not_lend_their_names(work, tmp_path):
    path = write_labels(tmp_path / "patient.nii", (RIM + 4 * CORE).astype(np.int16))
    assert [region.name for region in load_regions(path, work.data)] == ["Label 1", "Label 4"]
    save_mask(RIM, work.data, path)
    assert [region.name for region in load_regions(path, work.data, name="Cyst")] == ["Cyst"]
    (soft,) = load_regions(write_labels(path, 0.3 * RIM + CORE), work.data)
    np.testing.assert_array_equal(soft.voxels, RIM | CORE)
    with pytest.raises(BssError, match="too many"):
        load_regions(write_labels(path, np.arange(RIM.size, dtype="i4").reshape(GRID)), work.data)


def test_a_project_keeps_regions_and_steps(work, tmp_path):
    save_project(work, tmp_path / "a.bssproj")
    opened = bss_gui.open_project(tmp_path / "a.bssproj")
    assert voxels_by_name(opened) == voxels_by_name(work)
    assert [r.steps for r in opened.regions] == [r.steps for r in work.regions]
    assert opened.voxel_size == (2, 1, 1)


def test_a_recipe_gives_its_own_data_the_same_regions_and_holds_only_drawn_voxels(work, tmp_path):
    stale = Region("Stale", "#0000ff", SPECK, steps=(BRIGHT,))
    work = replace(work, regions=(*work.regions, stale))
    bss_gui.export(work, tmp_path)
    saved = json.loads((tmp_path / "recipe.json").read_text())["regions"]["regions"]
    assert [region["name"] for region in saved if region["voxels"]] == ["Drawn", "Stale"]
    again = run_plan(bss_gui.read_recipe(tmp_path), Subject(work.run.result.data))
    assert voxels_by_name(again) == voxels_by_name(work)


@pytest.mark.parametrize("lesion", [block((2, 5), (10, 18), (12, 20)), block((0, 0))])
def test_another_subject_gets_what_the_steps_make_and_is_told_of_the_rest(work, tmp_path, lesion):
    bss_gui.export(work, tmp_path)
    other = separated(5 * maps_of(lesion), mask=EVERYWHERE).run.result
    plan = bss_gui.read_recipe(tmp_path).with_options(fixed=True)
    again = run_plan(plan, Subject(other.data, other.mask))
    assert voxels_by_name(again) == {"Rim": lesion.tobytes(), "Class": lesion.tobytes()}
    assert again.voxel_size is None
    told = [c.finding.split()[0] for c in again.run.result.checks if c.topic == "Regions"]
    assert told == (["Drawn", "Clicked"] if lesion.any() else ["Drawn", "Rim", "Clicked", "Class"])


@pytest.mark.parametrize("gain", [0.01, 7])
def test_a_threshold_in_the_scanners_units_follows_the_gain(tmp_path, gain):
    work = with_region(separated(), "Source", Threshold("source/1", 100))
    bright = Combine("intersect", (Threshold("channel/3", 130, 400),))
    bss_gui.export(with_region(work, "Channel", Threshold("channel/2", 0), bright), tmp_path)
    lesion = block((2, 5), (10, 18), (12, 20))
    other = separated(gain * maps_of(lesion)).run.result
    again = run_plan(bss_gui.read_recipe(tmp_path), Subject(other.data))
    assert voxels_by_name(again) == dict.fromkeys(["Source", "Channel"], lesion.tobytes())
    assert again.regions[0].steps[0].low == pytest.approx(100 * gain, rel=0.02)


def test_a_project_keeps_the_classes_of_its_tissue_maps(tmp_path):
    work = tissue_maps()
    save_project(work, tmp_path / "a.bssproj")
    opened = bss_gui.open_project(tmp_path / "a.bssproj")
    assert opened.classes.tissues == work.classes.tissues
    np.testing.assert_array_equal(opened.classes.labels, work.classes.labels)


@pytest.mark.parametrize("later_mask", [None, block((0, 3))])
def test_a_recipe_repeats_the_classes_within_the_mask_of_their_run(tmp_path, later_mask):
    work = tissue_maps(mask=block((0, 6), (0, 16), (0, 16)))
    work = with_tissue_region(replace(work, mask=later_mask), "Lesion", (2, 5, 5))
    bss_gui.export(work, tmp_path)
    again = run_plan(bss_gui.read_recipe(tmp_path), Subject(work.data))
    np.testing.assert_array_equal(again.classes.labels, work.classes.labels)
    assert voxels_by_name(again) == voxels_by_name(work)


@pytest.mark.parametrize("examples", [None, [block((2, 3), (4, 7), (4, 7))]])
def test_a_tissue_region_is_found_in_another_subject_with_another_gain(tmp_path, examples):
    work = with_tissue_region(tissue_maps(signatures=examples), "Lesion", (2, 5, 5))
    bss_gui.export(work, tmp_path)
    lesion = block((1, 5), (10, 18), (12, 20))
    other = Subject(separated(5 * maps_of(lesion)).data, EVERYWHERE)
    (region,) = run_plan(bss_gui.read_recipe(tmp_path), other).regions
    assert outlines(region.voxels, lesion)


@pytest.mark.parametrize("is_clicked", [False, True])
def test_scaled_thresholds_are_mentioned_only_if_their_region_was_made(is_clicked):
    steps = (Threshold("source/1", 100), *[PartsAt(((2, 5, 5),))] * is_clicked)
    recipe = record_plan(with_region(separated(), "Lesion", *steps))
    other = run_plan(recipe, Subject(separated(3 * maps_of()).data))
    is_mentioned = any("were scaled" in check.finding for check in other.all_checks())
    assert is_mentioned == bool(other.regions) == (not is_clicked)
