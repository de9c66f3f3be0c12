"""Every feature and interface sees the same prepared data and the same choices."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import bss_gui
from bss_gui.cli import main
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.plan import Plan
from bss_gui.workflow.regions.maps import whole_map
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.table import tabled_layers
from bss_gui.workflow.report.wording import methods_paragraph
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import as_workspace
from tests.workflow import studies
from tests.workflow.batch.in_process import in_process

ECHOES = (10.0, 20.0, 30.0, 40.0, 50.0, 60.0)


def echoes(fourth=1.0):
    """A T2 of 60 ms everywhere, with the fourth echo scaled by the given factor."""
    curve = 1000 * np.exp(-np.array(ECHOES) / 60) * [1, 1, 1, fourth, 1, 1]
    noise = np.random.default_rng(0).normal(0, 0.2, (6, 2, 12, 12))
    return Dataset(curve[:, None, None, None] + noise, axis=ChannelAxis("echo_time", ECHOES))


def bss(*words):
    return main([*map(str, words), "--quiet"])


def test_measure_ignores_the_channels_that_are_left_out():
    spoilt = echoes(fourth=1.6)
    assert not np.isclose(bss_gui.quantify(spoilt, "t2").maps["t2"], 60, rtol=0.05).any()
    t2 = bss_gui.quantify(spoilt, "t2", leave_out=[4]).maps["t2"]
    np.testing.assert_allclose(t2, 60, rtol=0.01)


def test_thresholds_and_tables_read_the_motion_corrected_channels():
    still = bss_gui.example("perfusion")
    moved = still.values.copy()
    moved[10:] = ndimage.shift(moved[10:], (0, 4, -3), order=1)
    result = bss_gui.separate(replace(still, stored=moved), n_sources=3, leave_out=[1])
    assert result.corrections.motion
    workspace = as_workspace(result)
    for channel in (2, 15):
        shown = result.inputs.corrected.read(channel - 1)
        np.testing.assert_array_equal(whole_map(workspace, f"channel/{channel}"), shown)


def test_the_region_table_has_no_column_for_a_channel_that_is_left_out():
    workspace = as_workspace(bss_gui.separate(studies.mixtures(), n_sources=3, leave_out=[2]))
    keys = {layer.key for layer in tabled_layers(workspace)}
    assert "channel/0" in keys and "channel/1" not in keys


def test_the_recipe_of_a_masked_measurement_keeps_the_mask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mask = np.indices((12, 12, 2))[0] < 5
    nib.save(nib.Nifti1Image(echoes().values.T, np.eye(4)), "scan.nii")
    nib.save(nib.Nifti1Image(mask.astype("u1"), np.eye(4)), "mask.nii")
    axis = "--channel-times", "10:10:60", "--axis-kind", "echo_time"
    assert bss("measure", "scan.nii", *axis, "--out", "a") == 0
    assert bss("measure", "scan.nii", "--recipe", "a", "--mask", "mask.nii", "--out", "b") == 0
    assert bss("measure", "scan.nii", "--recipe", "b", "--out", "c") == 0
    t2 = nib.load("c/measured_t2.nii.gz").get_fdata().squeeze()
    np.testing.assert_array_equal(np.isfinite(t2), mask)


@in_process()
@pytest.mark.parametrize("joint", [[], ["--joint"]])
def test_a_batch_takes_the_filters_and_removals_that_separate_takes(tmp_path, joint):
    time = np.arange(4000) / 10
    sources = np.maximum(np.sin(2 * np.pi * np.outer([0.31, 0.53, 0.77], time)), 0) ** 3
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for seed, file in enumerate(files):
        noise = np.random.default_rng(seed).random((4000, 3)) / 1000
        table = np.c_[time, ((np.eye(3) + 0.3) @ sources).T + noise]
        np.savetxt(file, table, delimiter=",", header="Time (s),a,b,c", comments="")
    flags = "--high-pass", 0.1, "--remove", 2, *joint
    assert bss("batch", *files, *flags, "--out", tmp_path / "out") == 0
    step = bss_gui.read_recipe(tmp_path / "out" / "b").separation
    assert (step.method, step.removed) == ("kernel-mcca", (1,))
    assert (tmp_path / "out" / "b" / "cleaned.edf").exists()


@in_process()
@pytest.mark.parametrize("joint", [False, True])
def test_a_batch_holds_known_signatures(tmp_path, joint):
    scans = [studies.write_scan(tmp_path / f"{seed}.nii", seed) for seed in range(2)]
    known = bss_gui.separate(scans[0], n_sources=3).mixing[:, 2]
    np.savetxt(tmp_path / "known.csv", known, header="Fat", comments="")
    options = {"signatures": tmp_path / "known.csv", "joint": joint, "leave_out": [1]}
    bss_gui.run_batch(scans, None, tmp_path / "out", **options)
    saved = bss_gui.read_recipe(tmp_path / "out" / "1").sources
    assert saved.names[0] == "Fat"
    np.testing.assert_allclose(saved.model.mixing[:, 0], known[1:] / known[1:].max(), atol=1e-5)


@in_process()
def test_an_overwritten_batch_keeps_no_maps_of_a_data_set_that_now_fails(tmp_path):
    scans = [studies.write_scan(tmp_path / f"{seed}.nii", seed) for seed in range(2)]
    bss_gui.run_batch(scans, None, tmp_path / "out", report=True)
    scans[1].write_bytes(b"damaged")
    outcomes = bss_gui.run_batch(scans, None, tmp_path / "out", format="nrrd", overwrite=True)
    assert [outcome.status for outcome in outcomes] == ["done", "failed"]
    assert not list((tmp_path / "out" / "1").iterdir())
    kept = {file.name for file in (tmp_path / "out" / "0").iterdir()}
    assert kept == {"sources.nrrd", "mixing.csv", "verdict.csv", "recipe.json", "overview.json"} | {
        f"sources_{number}.nrrd" for number in (1, 2, 3)
    }


def test_a_corrected_sample_rate_changes_the_reported_filter_frequency():
    result = bss_gui.separate(replace(studies.tones(), sample_rate=500), "mcca", notch=[50])
    corrected = as_workspace(result).at_sample_rate(250)
    assert "notch at 25 Hz" in methods_paragraph(corrected.run.result)


def test_corrected_echo_times_leave_the_measurement_waiting_to_be_repeated():
    workspace = as_workspace(measurement := bss_gui.quantify(echoes(), "t2"))
    doubled = ChannelAxis("echo_time", tuple(2 * time for time in ECHOES))
    relabelled = workspace.labelled_like(replace(workspace.data, axis=doubled))
    assert (relabelled.measurements, relabelled.requests) == ((), (measurement.request,))
    assert relabelled.inputs.corrected.axis == doubled


def test_a_given_region_that_is_empty_is_named_in_a_warning():
    data = echoes()
    region = Region("Tiny lesion", "#ff0000", np.zeros(data.grid, bool))
    (check,) = run_plan(Plan(preparation=None), Subject(data, regions=(region,))).all_checks()
    assert check.level == "warning" and "Tiny lesion" in check.finding
