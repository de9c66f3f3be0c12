import json
import multiprocessing
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bss_gui
from bss_gui.core.check import Check
from bss_gui.core.errors import BssError, Cancelled
from bss_gui.workflow.batch import workers
from bss_gui.workflow.batch.inputs import BatchExists, BatchOptions, list_items, names_of
from bss_gui.workflow.batch.item import ItemJob
from bss_gui.workflow.recipe import sources
from bss_gui.workflow.recipe.file import record_plan
from bss_gui.workflow.separation import separate_prepared
from tests.workflow import studies
from tests.workflow.batch.in_process import in_process
from tests.workflow.batch.subjects import summary


@pytest.fixture(autouse=True)
def no_process_is_left():
    yield
    assert not multiprocessing.active_children()


@pytest.fixture
def scans(tmp_path):
    return [studies.write_scan(tmp_path / "study" / f"s{i}.nii.gz", i) for i in range(3)]


@pytest.fixture
def recipe():
    return record_plan(studies.named_run(studies.mixtures(7)))


@in_process()
def test_a_batch_carries_on_flags_poor_matches_and_resumes(scans, recipe, tmp_path):
    out, odd = tmp_path / "out", studies.SIGNATURES.copy()
    odd[:, 2] = [0, 1, 0, 1, 0, 1, 0, 1]
    studies.write_scan(scans[2], 2, odd)
    scans[0].write_bytes(b"not a scan")
    outcomes = bss_gui.run_batch([*scans, tmp_path / "study" / "gone.nii"], recipe, out, jobs=1)
    assert [one.status for one in outcomes] == ["failed", "done", "done", "failed"]
    rows = summary(out)
    assert [rows[name]["match"] for name in ("s1", "s2")] == ["good", "poor"]
    assert float(rows["s1"]["Late mean"]) == pytest.approx(studies.true_maps(1)[1].mean(), rel=0.1)
    assert "s0.nii.gz" in rows["s0"]["message"]
    assert "gone.nii" in rows["gone"]["message"] and "study" not in rows["gone"]["message"]
    maps = out / "s1" / "sources.nii.gz"
    alone = bss_gui.run_recipe(recipe, scans[1]).sources
    np.testing.assert_allclose(studies.read_nifti(maps), alone, atol=1e-3)

    written = maps.stat().st_mtime_ns
    studies.write_scan(scans[0], 0)
    outcomes = bss_gui.run_batch(scans[:2], recipe, out)
    assert [(one.status, one.resumed) for one in outcomes] == [("done", False), ("done", True)]
    assert maps.stat().st_mtime_ns == written
    assert summary(out)["s2"]["Late mean"] == rows["s2"]["Late mean"]

    with pytest.raises(BatchExists, match="another recipe"):
        bss_gui.run_batch(scans, recipe.with_options(seed=1), out)
    studies.write_scan(scans[1], 5)
    with pytest.raises(BatchExists, match="results for s1"):
        bss_gui.run_batch(scans, recipe, out)
    assert maps.stat().st_mtime_ns == written
    bss_gui.run_batch(scans[1:2], recipe, out, overwrite=True, fixed=True)
    np.testing.assert_allclose(studies.read_nifti(maps), studies.true_maps(5), atol=0.01)


@in_process()
def test_each_data_set_gets_its_own_mask(scans, recipe, tmp_path):
    masks = {"s0": studies.left_half(), "s1": ~studies.left_half()}
    for name, mask in masks.items():
        studies.write_nifti(tmp_path / "study" / f"{name}_mask.nii", mask)
    everything, out = sorted((tmp_path / "study").iterdir()), tmp_path / "out"
    outcomes = bss_gui.run_batch(everything, recipe, out, mask="{name}_mask.*", report=True, jobs=1)
    assert [one.name for one in outcomes] == ["s0", "s1", "s2"]
    assert "No file matches the pattern s2_mask.*" in outcomes[2].message
    for name, mask in masks.items():
        np.testing.assert_array_equal(
            studies.read_nifti(out / name / "sources.nii.gz").any(0), mask
        )
        assert "Middle" in (out / name / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("memory", "expected"), [(1 << 40, 2), (1, 1)])
def test_the_memory_budget_limits_how_many_run_at_once(scans, recipe, tmp_path, memory, expected):
    statuses, most = {}, []

    def watch(outcome):
        statuses[outcome.name] = outcome.status
        most.append(list(statuses.values()).count("running"))

    bss_gui.run_batch(scans, recipe, tmp_path / "out", jobs=2, memory=memory, watch=watch)
    assert max(most) == expected
    assert set(statuses.values()) == {"done"}


def test_a_killed_worker_costs_one_data_set(scans, recipe, tmp_path):
    def watch(outcome):
        if (outcome.name, outcome.step) == ("s0", "Starting"):
            multiprocessing.active_children()[0].kill()

    outcomes = bss_gui.run_batch(scans, recipe, tmp_path / "out", jobs=1, watch=watch)
    assert [one.status for one in outcomes] == ["failed", "done", "done"]
    assert "run out of memory" in outcomes[0].message


def test_a_cancelled_batch_keeps_what_it_finished(scans, recipe, tmp_path):
    def progress(share, step):
        if step.startswith("1 of"):
            raise Cancelled

    with pytest.raises(Cancelled):
        bss_gui.run_batch(scans, recipe, tmp_path / "out", jobs=1, progress=progress)
    rows = summary(tmp_path / "out")
    assert [row["status"] for row in rows.values()] == ["done", "waiting", "waiting"]


@in_process()
def test_a_second_batch_is_kept_out_until_the_first_is_killed(scans, recipe, tmp_path):
    out = tmp_path / "out"
    hold = (
        "import pathlib, sys; from bss_gui.workflow.batch.manifest import locked\n"
        "with locked(pathlib.Path(sys.argv[1])): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, out], **pipes) as first:
        first.stdout.readline()
        with pytest.raises(BssError, match="Another batch is writing"):
            bss_gui.run_batch(scans, recipe, out, overwrite=True)
        assert not (out / "summary.csv").exists()
        first.kill()

    def watch(outcome):
        with pytest.raises(BssError, match="Another batch is writing"):
            bss_gui.run_batch(scans, recipe, out)

    assert bss_gui.run_batch(scans[:1], recipe, out, watch=watch)[0].status == "done"


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_a_warning_of_the_fit_follows_its_source_into_the_recipes_order(
    scans, tmp_path, monkeypatch, order
):
    def separate(*arguments, **keywords):
        result = separate_prepared(*arguments, **keywords)
        early = int(result.mixing[0].argmax())
        check = Check("Test", "warning", f"Source {early + 1} is doubtful.", sources=(early,))
        fit = replace(result.fit, checks=(check, *result.fit.checks))
        return replace(result, fit=fit, checks=(check, *result.checks))

    recipe, options = record_plan(studies.named_run(studies.mixtures(7), order)), BatchOptions()
    monkeypatch.setattr(sources, "separate_prepared", separate)
    row = ItemJob(list_items(scans, options)[0], recipe, options, tmp_path / "out")()
    assert "Early is doubtful." in row["message"]


@in_process()
def test_a_batch_that_the_first_release_began_says_why_it_cannot_resume(scans, recipe, tmp_path):
    done = {"name": "s0", "status": "done", "row": {"warnings": 0}, "stamp": "0", "share": 1.0}
    heading = {"format": "bss-gui batch", "format_version": 1, "versions": {"BSS GUI": "0.1.0"}}
    outcomes = [done | {"resumed": False, "step": ""}]
    (tmp_path / "batch.json").write_text(json.dumps(heading | {"task": "0", "outcomes": outcomes}))
    with pytest.raises(BatchExists, match=r"another version of BSS GUI began.*--overwrite"):
        bss_gui.run_batch(scans, recipe, tmp_path)
    assert bss_gui.run_batch(scans[:1], recipe, tmp_path, overwrite=True)[0].status == "done"


def blas_threads():
    import scipy.linalg  # noqa: F401 (It brings a BLAS of its own.)
    from threadpoolctl import threadpool_info

    return {pool["num_threads"] for pool in threadpool_info()}


def test_a_worker_keeps_to_its_share_of_the_cores(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    worker = workers.WorkerProcess(threads=1)
    assert worker.receive() == ("ready", None)
    worker.send(blas_threads)
    while (message := worker.receive())[0] == "progress":
        pass
    kind, counts = message
    workers.stop([worker])
    assert kind == "done" and counts <= {1}


def test_nothing_of_the_users_is_replaced(scans, recipe, tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(BatchExists, match=r"summary\.csv"):
        bss_gui.run_batch(scans, recipe, tmp_path)
    with pytest.raises(BssError, match="inside the data set"):
        bss_gui.run_batch([tmp_path / "study"], recipe, tmp_path, overwrite=True)
    with pytest.raises(BssError, match="is a file"):
        bss_gui.run_batch(scans, recipe, tmp_path / "summary.csv" / "out")


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["a/x.nii.gz", "a/y.v2.tif"], ["x", "y.v2"]),
        (["p1/mr/dce.nii", "p2/mr/dce.nii", "p2/mr/t2.nii"], ["p1_mr_dce", "p2_mr_dce", "t2"]),
        (["a/x.nii", "a/x.tif"], ["x.nii", "x.tif"]),
        (["a/x.nii", "b/X.nii"], ["a_x", "b_X"]),
        (["x.nii", "X.nii"], ["x.nii", "X.nii_2"]),
        (["a/summary.csv.nii"], ["summary.csv_2"]),
    ],
)
def test_names_are_stems_with_parent_folders_where_they_collide(paths, names):
    assert names_of([Path("/") / path for path in paths]) == names


def test_what_a_wildcard_brings_in_beside_the_data_is_no_data_set(tmp_path):
    data = ["a.nii", "b.hdr", "c/scan.nii", "c/recipe.json", "c/sources.nii.gz"]
    rest = ["a.json", "a.bvec", "b.img", "first/recipe.json", "first/sources.tif"]
    rest += ["first/report.html", "all/batch.json", "all/summary.csv", "all/a/recipe.json"]
    for name in data + rest:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    items = list_items(sorted(tmp_path.iterdir()), BatchOptions())
    assert [item.name for item in items] == ["a", "b", "c"]


@in_process()
def test_sources_are_also_removed_from_a_dataset_unlike_the_others(scans, tmp_path):
    unlike = tmp_path / "study" / "unlike.npy"
    np.save(unlike, studies.true_maps(3).astype(np.float32) + 1)
    out = tmp_path / "out"
    outcomes = bss_gui.run_batch([*scans, unlike], None, out, n_sources=2, remove=[0])
    assert [one.status for one in outcomes] == ["done"] * 4
    assert all(list((out / one.name).glob("cleaned.*")) for one in outcomes)
