import csv

import nibabel as nib
import numpy as np
import pytest

import bss_gui
from bss_gui.cli import main
from bss_gui.workflow.regions.steps import Dominated, Margin
from bss_gui.workflow.workspace import as_workspace
from tests.workflow.regions.scenes import (
    GRID,
    RIM,
    SPECK,
    maps_of,
    outlines,
    separated,
    with_region,
)


@pytest.fixture
def classify(tmp_path):
    for name, values in (("patient", separated().data.values), ("mask", np.ones(GRID))):
        nib.save(nib.Nifti1Image(values.T, np.eye(4)), tmp_path / f"{name}.nii")
    scan, mask, out = (str(tmp_path / name) for name in ("patient.nii", "mask.nii", "out"))
    return lambda *flags: main(["classify", scan, "--mask", mask, "--out", out, *flags])


def test_it_writes_the_labels_and_their_volumes_once(classify, tmp_path, capsys):
    assert classify("--classes", "2", "--voxel-size", "1", "1", "3") == 0
    labels = np.asarray(nib.load(tmp_path / "out" / "classes.nii.gz").dataobj).T
    lesion = labels == labels[2, 5, 5]
    assert outlines(lesion, RIM | SPECK)
    rows = csv.DictReader((tmp_path / "out" / "regions.csv").read_text().splitlines())
    volumes = {row["Region"]: row["Volume (mL)"] for row in rows}
    assert float(volumes[f"Class {labels[2, 5, 5]}"]) == pytest.approx(0.003 * lesion.sum())
    assert not any(b"patient" in file.read_bytes() for file in (tmp_path / "out").iterdir())
    assert classify() == 1
    assert "--overwrite" in capsys.readouterr().err
    assert classify("--overwrite") == 0


def test_a_voxel_size_needs_a_number_for_each_axis(classify, capsys):
    assert classify("--voxel-size", "2") == 1
    assert "3 numbers" in capsys.readouterr().err


def test_a_recipe_gives_another_scan_the_same_classes(classify, tmp_path, capsys):
    assert classify("--classes", "2") == 0
    other = tmp_path / "other.nii"
    nib.save(nib.Nifti1Image(9 * separated(maps_of(RIM)).data.values.T, np.eye(4)), other)
    command = ["classify", str(other), "--recipe", str(tmp_path / "out"), "--out"]
    assert main([*command, str(tmp_path / "again")]) == 0
    assert "mask was made for other data" in capsys.readouterr().out
    first, again = (
        np.asarray(nib.load(tmp_path / name / "classes.nii.gz").dataobj).T
        for name in ("out", "again")
    )
    assert outlines(again == first[2, 5, 5], RIM)
    assert main([*command, str(tmp_path / "third"), "--classes", "3"]) == 1


def test_a_recipes_margins_use_the_given_voxel_size(classify, tmp_path):
    mask = np.ones(GRID, bool)
    tissues = as_workspace(bss_gui.classify(separated().data, 2, mask=mask).result)
    lesion = Dominated(int(tissues.classes.labels[2, 5, 5]) - 1)
    tissues = with_region(with_region(tissues, "Lesion", lesion), "Wider", lesion, Margin(2))
    bss_gui.export(tissues, tmp_path / "first")
    assert classify("--recipe", str(tmp_path / "first"), "--voxel-size", "5", "5", "5") == 0
    rows = csv.DictReader((tmp_path / "out" / "regions.csv").read_text().splitlines())
    voxels = {row["Region"]: int(row["Voxels"]) for row in rows}
    assert voxels["Wider"] == voxels["Lesion"] > 0  # No neighbour is within 2 mm.
