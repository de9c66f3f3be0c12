import errno
import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import fields, is_dataclass, replace

import numpy as np
import pytest

import bss_gui
from bss_gui.core.errors import BssError, Cancelled
from bss_gui.io.atomic import file_stamp
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.measure.maps import measure_prepared
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.storage.archive import ExternalArrays
from bss_gui.workflow.storage.project import (
    DataChanged,
    DataMissing,
    open_project,
    save_project,
    save_recovery_copy,
)
from bss_gui.workflow.workspace import Run, Workspace
from tests.workflow import studies


def assert_same(first, second, where="workspace"):
    if is_dataclass(first):
        # The Python interface returns a subclass of Result, which only adds methods.
        assert isinstance(first, type(second)) or isinstance(second, type(first)), where
        for name in {item.name for item in fields(first)} - {"origin"}:
            assert_same(getattr(first, name), getattr(second, name), f"{where}.{name}")
    elif isinstance(first, tuple):
        assert isinstance(second, tuple), where
        for a, b in zip(first, second, strict=True):
            assert_same(a, b, where)
    else:
        np.testing.assert_equal(first, second, where)


@pytest.fixture
def workspace(tmp_path):
    data = bss_gui.load(studies.write_scan(tmp_path / "study" / "data" / "scan.nii"))
    mask = studies.left_half()
    adjusted = studies.named_run(data, mask=mask)
    fitted = bss_gui.separate(data, n_sources=2, leave_out=[2], denoise=True, fit_mask=~mask)
    workspace = Workspace(
        data,
        settings={"leave_out": (2,), "kernel_width": 0.5},
        mask=mask,
        regions=(Region("Läsion <1>", "#ff0000", ~mask, fitted=True),),
        runs=(Run(1, fitted), Run(4, adjusted, hidden=(0,))),
        current=4,
        reference=studies.true_maps(0),
    )
    save_project(workspace, tmp_path / "study" / "work.bssproj")
    return workspace


@pytest.fixture
def project(workspace, tmp_path):
    return tmp_path / "study" / "work.bssproj"


def test_a_project_reopens_whole_after_its_folder_is_moved(workspace, project, tmp_path):
    moved = project.parent.rename(tmp_path / "moved")
    opened = open_project(moved / project.name)
    assert_same(workspace, opened)
    assert opened.settings == workspace.settings
    assert opened.run.result.settings == workspace.run.result.settings
    assert opened.run.result.data is opened.data


def test_a_project_that_moved_alone_finds_its_data(workspace, project, tmp_path):
    studies.write_scan(tmp_path / "data" / "scan.nii", seed=9)  # A namesake in the same place.
    assert_same(workspace, open_project(project.rename(tmp_path / "alone.bssproj")))


@pytest.mark.parametrize("method", METHODS)
def test_data_without_files_is_stored_inside(method, tmp_path):
    needs_images = METHODS[method].gives_abundances or METHODS[method].gives_memberships
    data = bss_gui.example("perfusion") if needs_images else studies.tones()
    runs = (Run(1, bss_gui.separate(data, method)),)
    span = (10, 2000) if data.is_signal else None
    workspace = Workspace(data, method, fit_range=span, runs=runs, current=1, reference=data.truth)
    save_project(workspace, tmp_path / "work.bssproj")
    assert_same(workspace, open_project(tmp_path / "work.bssproj"))


def test_missing_data_is_asked_for(workspace, project, tmp_path):
    elsewhere = (project.parent / "data").rename(tmp_path / "elsewhere")
    with pytest.raises(DataMissing, match=r"scan\.nii"):
        open_project(project)
    studies.write_scan(elsewhere / "another.nii", seed=1)
    for place in (elsewhere, elsewhere / "scan.nii"):
        assert_same(workspace, open_project(project, data_paths=[place]))
    with pytest.raises(DataChanged):
        open_project(project, data_paths=[elsewhere / "another.nii"])


def test_changed_data_keeps_the_drawings_but_never_the_runs(workspace, project):
    values = studies.mixtures()
    values[3, 1, 5, 5] += 1
    studies.write_nifti(workspace.data.origin.paths[0], values)
    with pytest.raises(DataChanged):
        open_project(project)
    opened = open_project(project, accept_changed=True)
    assert (opened.runs, opened.current, opened.settings) == ((), None, workspace.settings)
    assert_same((workspace.mask, workspace.regions), (opened.mask, opened.regions))

    studies.write_nifti(workspace.data.origin.paths[0], values[..., 1:])
    opened = open_project(project, accept_changed=True)
    assert (opened.mask, opened.regions, opened.reference) == (None, (), None)
    assert opened.settings == workspace.settings


def test_work_can_be_saved_after_its_data_has_vanished(workspace, project, tmp_path):
    kept = shutil.move(project.parent / "data", tmp_path / "kept")
    save_project(workspace, project)
    assert_same(workspace, open_project(project, data_paths=[kept]))


def test_a_project_never_replaces_another_kind_of_file(workspace, tmp_path):
    np.save(mask := tmp_path / "mask.npy", workspace.mask)
    with pytest.raises(BssError, match="not a project"):
        save_project(workspace, mask)
    np.testing.assert_array_equal(np.load(mask), workspace.mask)


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    """A motion-corrected series with two runs and a measurement that share the prepared data."""
    example = bss_gui.example("perfusion")
    frames = example.values[::2, None, ::2, ::2].copy()
    frames[7:] = np.roll(frames[7:], 2, axis=2)
    scan = studies.write_nifti(tmp_path_factory.mktemp("moving") / "scan.nii", frames)
    data = bss_gui.load(scan, channel_times=example.axis.values[::2])
    result = bss_gui.separate(data, n_sources=3, correct_motion=True, baseline_frames=1)
    assert result.corrections.motion
    measurement = measure_prepared(MeasureRequest(model="uptake"), result.inputs, result)
    runs = Run(1, result), Run(2, replace(result, names=("A", "B", "C")))
    return Workspace(
        data, runs=runs, current=1, measurements=(measurement,), prepared=result.inputs
    )


def test_reopening_computes_nothing_and_shares_the_prepared_data(corrected, tmp_path):
    save_project(corrected, path := tmp_path / "work.bssproj")
    steps = set()
    opened = open_project(path, progress=lambda _, step: steps.add(step.split()[0] if step else ""))
    assert steps <= {"", "Reading", "Hashing", "Subtracting", "Done"}
    assert_same((corrected.runs, corrected.prepared), (opened.runs, opened.prepared))
    shared = [run.result.inputs for run in opened.runs] + [opened.measurements[0].inputs]
    assert all(inputs is opened.prepared for inputs in shared)
    for name in ("setup", "maps", "blanks", "sources"):
        assert_same(*(getattr(each.measurements[0], name) for each in (corrected, opened)))
    assert path.stat().st_size < 2 * corrected.prepared.corrected.stored.nbytes


def test_prepared_data_with_another_mask_still_shares_its_datasets(corrected, tmp_path):
    masked = replace(corrected.prepared, mask=np.ones(corrected.data.grid, bool))
    requests = (MeasureRequest(model="uptake", constants={"baseline_frames": 2}),)
    save_project(replace(corrected, prepared=masked, requests=requests), tmp_path / "a.bssproj")
    opened = open_project(tmp_path / "a.bssproj")
    assert opened.prepared.corrected is opened.run.result.inputs.corrected
    assert opened.prepared.normalised is opened.run.result.inputs.normalised
    assert opened.prepared.mask.all() and opened.run.result.mask is None
    assert_same(requests, opened.requests)


def test_values_that_are_in_the_files_are_not_stored(workspace, project):
    with zipfile.ZipFile(project) as archive:
        record = json.loads(archive.read("project.json"))
    assert [one["stored"] for one in (record["data"], *record["prepared"])] == [None] * 3


def test_data_that_was_changed_after_loading_is_stored(corrected, tmp_path):
    data = corrected.prepared.corrected
    save_project(Workspace(data), tmp_path / "work.bssproj")
    assert_same(data, open_project(tmp_path / "work.bssproj").data)


def test_recovery_copies_write_each_large_array_once(corrected, tmp_path, monkeypatch):
    monkeypatch.setattr("bss_gui.workflow.storage.archive.MIN_EXTERNAL_BYTES", 20_000)
    arrays = ExternalArrays(path := tmp_path / "copy.bssproj")

    def written(workspace):
        save_recovery_copy(workspace, path, arrays)
        return {file: file_stamp(file) for file in arrays.folder.iterdir()}

    first = written(corrected)
    assert first and written(replace(corrected, current=2)) == first
    assert_same(corrected.runs, open_project(path).runs)
    assert not written(Workspace(corrected.data))
    assert written(corrected)
    assert_same(corrected.runs, open_project(path).runs)


def test_a_project_never_replaces_its_data(workspace):
    with pytest.raises(BssError, match="part of the input"):
        save_project(workspace, workspace.data.origin.files[0])


@pytest.mark.parametrize(
    ("fault", "raised"), [(OSError(errno.ENOSPC, "Full"), BssError), (Cancelled(), Cancelled)]
)
def test_a_full_disk_or_a_cancel_leaves_the_old_file(
    workspace, project, monkeypatch, fault, raised
):
    before = project.read_bytes()

    def fail(*_):
        raise fault

    monkeypatch.setattr(zipfile._ZipWriteFile, "write", fail)
    with pytest.raises(raised):
        save_project(replace(workspace, runs=()), project)
    assert project.read_bytes() == before
    assert {path.name for path in project.parent.iterdir()} == {"data", project.name}


def test_a_kill_during_a_save_leaves_the_old_file(project):
    before = project.read_bytes()
    script = (
        "import os, sys; from bss_gui.workflow.storage.project import *\n"
        "die = lambda share, step: step == 'Saving the project' and os._exit(9)\n"
        "from bss_gui.core.progress import reporting_to\n"
        "project = open_project(sys.argv[1])\n"
        "with reporting_to(die): save_project(project, sys.argv[1])"
    )
    assert subprocess.run([sys.executable, "-c", script, project]).returncode == 9
    assert project.read_bytes() == before


def test_a_project_keeps_its_variable_when_another_becomes_the_default(tmp_path):
    images = np.random.default_rng(0).random((3, 40, 44))
    np.savez(tmp_path / "scan.npz", images=images)
    save_project(Workspace(bss_gui.load(tmp_path / "scan.npz")), tmp_path / "scan.bssproj")
    np.savez(tmp_path / "scan.npz", images=images, larger=np.ones((5, 60, 66)))
    np.testing.assert_array_equal(open_project(tmp_path / "scan.bssproj").data.values, images)
