import csv
import json
import shutil

import numpy as np
import pytest

import bss_gui
from bss_gui import BssError
from bss_gui.methods.scoring import best_pairs, correlations
from bss_gui.workflow.batch.correcting import SubjectMissing, open_subject
from bss_gui.workflow.batch.study import read_study
from bss_gui.workflow.recipe.file import record_plan
from tests.workflow import studies
from tests.workflow.batch.in_process import in_process
from tests.workflow.batch.subjects import USUAL_TIMES, curves_at, summary, tissues, write_subject

SUBJECTS = {
    "Adams": {},
    "Baker": {"times": np.arange(0, 330, 15.0)},
    "Clark": {"times": np.arange(0, 220, 9.0), "absent": 2},
    "Davis": {},
    "Evans": {"spoil": lambda values: values * (np.arange(20) != 7)[:, None, None, None]},
    "Frank": {"times": USUAL_TIMES[:3]},
}
SOUND = list(SUBJECTS)[:4]


@pytest.fixture(scope="module", autouse=True)
def no_processes():
    """test_running.py covers them, and test_study_view.py runs a joint batch in them."""
    with in_process():
        yield


def run(folder, out, names=SUBJECTS, **options):
    files = [folder / f"{name}.nii" for name in names]
    keywords = {"joint": True, "regions": "{name}_lesion.*", "jobs": 1} | options
    return {one.name: one for one in bss_gui.run_batch(files, None, out, **keywords)}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, truths = tmp_path_factory.mktemp("study") / "clinic", {}
    for seed, (name, how) in enumerate(SUBJECTS.items()):
        maps = truths[name] = write_subject(folder / f"{name}.nii", seed, **how)
        if name != "Davis":
            studies.write_nifti(folder / f"{name}_lesion.nii", maps[1] > maps[0])
    out = folder.parent / "out"
    return folder, out, truths, run(folder, out, report=True)


def maps_of(out, name):
    return studies.read_nifti(out / name / "sources.nii.gz")


def test_a_source_is_the_same_tissue_in_every_subject_and_absent_where_that_is(study):
    _, out, truths, outcomes = study
    order = [j for _, j, _ in best_pairs(correlations(truths["Adams"], maps_of(out, "Adams")))]
    for name in SOUND:
        amounts = truths[name] * curves_at(USUAL_TIMES).max(0)[:, None, None, None]
        error = maps_of(out, name)[order] - amounts
        assert np.sqrt(np.mean(error**2)) < 0.025 * amounts.max()
        assert not outcomes[name].outlier
    assert outcomes["Clark"].row[f"Source {order[2] + 1} share (%)"] < 3


def test_subjects_that_do_not_fit_are_told_why_and_change_nothing_for_the_others(study, tmp_path):
    folder, out, _, outcomes = study
    assert outcomes["Evans"].status == "done"
    assert "left out of the joint fit" in summary(out)["Evans"]["message"]
    assert "This one was left out" in (out / "Evans" / "report.html").read_text("utf-8")
    assert outcomes["Frank"].status == "failed" and "It has 3 channels" in outcomes["Frank"].message
    run(folder, tmp_path, SOUND)
    for name in SOUND:
        alone = maps_of(tmp_path, name)
        np.testing.assert_allclose(maps_of(out, name), alone, atol=0.01 * alone.max())


def test_regions_go_into_one_long_table_and_a_missing_one_costs_only_a_warning(study):
    _, out, truths, outcomes = study
    with (out / "values.csv").open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert header == ["subject", "region", "quantity", "value", "group", "review", "manual"]
    values = {tuple(row[:3]): row[3] for row in rows}
    for name in SOUND[:3]:
        assert int(values[name, "lesion", "Voxels"]) == (truths[name][1] > truths[name][0]).sum()
    assert float(values["Davis", "Whole subject", "Source 1 share (%)"]) > 0
    assert "“lesion” was not measured" in outcomes["Davis"].message


def test_reports_and_records_name_no_subject_or_folder(study):
    _, out, _, _ = study
    page = (out / "study.html").read_text("utf-8")
    assert page.count("<img") == 15 + 4 and "<svg" in page and "1 outlier" in page
    for file in [out / "study.html", *out.glob("*/*.json"), *out.glob("*/*.html")]:
        text = file.read_text("utf-8")
        assert not [word for word in (*SUBJECTS, "clinic") if word in text], file
    assert "clinic" not in (out / "batch.json").read_text("utf-8")


def test_the_mean_curve_leaves_out_outliers_and_absent_sources(study):
    found = read_study(study[1])
    curves, truth = found.curves, curves_at(USUAL_TIMES) / curves_at(USUAL_TIMES).max(0)
    assert np.isnan(curves.values[2]).all(0).sum() == 1
    assert np.abs(curves.mean[:, :, None] - truth[:, None]).max(0).min(1).max() < 0.08
    assert np.nanmin(curves.values[4, 7]) == 0


def test_a_subject_reopens_with_its_maps_and_regions_even_after_a_move(study, tmp_path):
    folder, out, _, _ = study
    shutil.copytree(out, tmp_path / "out")
    workspace = open_subject(read_study(tmp_path / "out"), 1)
    np.testing.assert_allclose(workspace.run.result.sources, maps_of(out, "Baker"), atol=1e-2)
    assert [region.name for region in workspace.regions] == ["lesion"]
    shutil.copytree(folder, tmp_path / "clinic")
    assert (
        open_subject(read_study(tmp_path / "out"), 0).data.origin.paths[0].is_relative_to(tmp_path)
    )
    with pytest.raises(SubjectMissing, match="not the data of Adams"):
        open_subject(read_study(out), 0, [folder / "Davis.nii"])


def test_a_subject_that_is_added_gets_the_same_signatures(study, tmp_path):
    folder, out, _, _ = study
    shutil.copytree(out, tmp_path / "out")
    write_subject(folder / "Green.nii", 9)
    outcomes = run(folder, tmp_path / "out", ["Adams", "Green"], report=True)
    assert outcomes["Adams"].resumed and len(summary(tmp_path / "out")) == 7
    models = (bss_gui.read_recipe(tmp_path / "out" / name).sources.model for name in outcomes)
    np.testing.assert_array_equal(*(model.mixing[:19] for model in models))  # Clark ends there.
    run(folder, tmp_path / "out", ["Adams", "Green"], report=True, overwrite=True)
    saved = json.loads((tmp_path / "out" / "batch.json").read_text())
    assert list(summary(tmp_path / "out")) == saved["joint_fit"]["subjects"] == ["Adams", "Green"]


def test_a_failed_subject_that_is_mended_is_judged_afresh(study, tmp_path):
    shutil.copytree(study[1], tmp_path / "out")
    write_subject(tmp_path / "Frank.nii", 9)
    outcome = run(tmp_path, tmp_path / "out", ["Frank"], report=True)["Frank"]
    assert outcome.status == "done" and not outcome.outlier


def test_contrast_that_arrives_earlier_or_later_makes_no_new_source(tmp_path):
    delays = {"a": 0, "b": 17, "c": -9, "d": 26, "e": 5}
    truths = {
        name: write_subject(tmp_path / f"{name}.nii", seed, delay=delays[name])
        for seed, name in enumerate(delays)
    }
    outcomes = run(tmp_path, tmp_path / "out", delays, regions=())
    assert not any(outcome.outlier for outcome in outcomes.values())
    for name, truth in truths.items():
        found = correlations(truth, maps_of(tmp_path / "out", name))
        assert found.shape == (3, 3) and found.max(1).min() > 0.99


def test_a_recipe_names_and_orders_the_joint_sources(tmp_path):
    scans = [studies.write_scan(tmp_path / f"s{i}.nii", i) for i in range(2)]
    recipe = record_plan(studies.named_run(studies.mixtures(7), (2, 0, 1)))
    bss_gui.run_batch(scans, recipe, tmp_path / "out", joint=True, jobs=1)
    assert bss_gui.read_recipe(tmp_path / "out" / "s1").names == recipe.names
    found = correlations(maps_of(tmp_path / "out", "s1"), studies.true_maps(1)[[2, 0, 1]])
    assert found.diagonal().min() > 0.99


def test_without_a_recipe_each_is_fitted_alone_in_one_order(study, tmp_path):
    folder, _, truths, _ = study
    np.save(folder / "tones.npy", studies.tones().values)
    files = [folder / name for name in ("Adams.nii", "Baker.nii", "Davis.nii", "tones.npy")]
    *scans, tones = bss_gui.run_batch(files, None, tmp_path, jobs=1)
    orders = {
        tuple(correlations(truths[s.name], maps_of(tmp_path, s.name)).argmax(1)) for s in scans
    }
    assert len(orders) == 1 and {scan.row["match"] for scan in scans} == {"good"}
    assert tones.status == "done" and "consists of signals" in tones.outlier


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fixed": True}, "come from a recipe"),
        ({"fixed": True, "joint": True}, "Choose one"),
        ({"n_sources": 0}, "must be"),
        ({"method": "pca"}, "no method"),
    ],
)
def test_a_mistake_is_refused_before_any_work(tmp_path, options, cause):
    with pytest.raises(BssError, match=cause):
        bss_gui.run_batch(["scan.nii"], None, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_joint_batch_repeats_the_recipes_measurement_on_each_subjects_own_curves(study, tmp_path):
    folder, out = study[0], tmp_path / "out"
    bss_gui.export(bss_gui.quantify(folder / "Adams.nii", "uptake"), tmp_path / "first")
    files = [folder / "Adams.nii", folder / "Baker.nii"]
    short, long = bss_gui.run_batch(files, tmp_path / "first", out, joint=True, jobs=1, n_sources=3)
    assert list(out.glob("Baker/measured_*")) and list(out.glob("Baker/sources*"))
    titles = [f"Source {i} Peak (%)" for i in (1, 2, 3)]
    slow = [min(one.row[title] or np.inf for title in titles) for one in (short, long)]
    assert slow[1] > 1.1 * slow[0]  # Slow uptake goes on for as long as the scan does.


def test_a_recipe_without_a_separation_only_measures(study, tmp_path):
    folder = study[0]
    bss_gui.export(bss_gui.quantify(folder / "Adams.nii", "uptake"), tmp_path / "first")
    files, out = [folder / f"{name}.nii" for name in SOUND[:2]], tmp_path / "out"
    keywords = {"regions": "{name}_lesion.nii", "jobs": 1}
    outcomes = bss_gui.run_batch(files, tmp_path / "first", out, **keywords)
    assert [one.status for one in outcomes] == ["done", "done"]
    assert list(out.glob("Baker/measured_*")) and not list(out.glob("*/sources*"))
    assert "Baker,lesion,Time to peak median (s)," in (out / "values.csv").read_text("utf-8")
    assert open_subject(read_study(out), 1).measurements
    assert all(one.resumed for one in bss_gui.run_batch(files, tmp_path / "first", out, **keywords))


@pytest.mark.parametrize("spread", [0, 0.3])
def test_contrasts_are_equalised_only_if_each_has_a_gain_of_its_own(tmp_path, rng, spread):
    contrasts = np.array([[3, 11, 16], [20, 10, 7], [18, 17, 4], [1, 14, 5], [12, 4, 14]])
    truths = [tissues(rng, 30)[:, 0] for _ in range(3)]
    for i, maps in enumerate(truths):
        maps[2] *= spread > 0 or i > 0  # A missing tissue is no change of gain.
        values = np.tensordot(contrasts * np.exp(spread * rng.normal(size=(5, 1))), maps, 1)
        np.save(tmp_path / f"s{i}.npy", abs(values + rng.normal(0, 0.1, values.shape)))
    files, out = sorted(tmp_path.glob("*.npy")), tmp_path / "out"
    bss_gui.run_batch(files, None, out, joint=True, jobs=1, n_sources=3, format="npz")
    assert read_study(out).batch.joint_fit.equalised == (spread > 0)
    for i in (1, 2):
        found = np.load(out / f"s{i}" / "sources.npz")["sources"]
        assert correlations(truths[i], found).max(1).min() > 0.95


def test_joint_tissue_maps_do_not_depend_on_the_gain_of_each_contrast(tmp_path, rng):
    truth = np.arange(48)[:, None] // 16 == np.arange(3)[:, None, None] + np.zeros(48)
    contrasts = np.array([[10, 14, 18], [18, 10, 14], [12, 18, 10]])
    for i, gains in enumerate([(1, 1, 1), (1.3, 1, 0.8), (0.8, 1.3, 1)]):
        values = np.tensordot(contrasts, truth, 1) + rng.normal(0, 0.5, truth.shape)
        np.save(tmp_path / f"s{i}.npy", values * np.reshape(gains, (3, 1, 1)))
    files, out = sorted(tmp_path.glob("*.npy")), tmp_path / "out"
    options = {"method": "tissues", "n_sources": 3, "equalise_gains": False, "format": "npz"}
    bss_gui.run_batch(files, None, out, joint=True, jobs=1, channel_axis=0, **options)
    for i in range(3):
        found = np.load(out / f"s{i}" / "sources.npz")["sources"]
        assert correlations(truth, found).max(1).min() > 0.95


def test_one_patient_among_controls_keeps_the_lesion(tmp_path):
    def with_lesion(values):
        bump = np.exp(-(((USUAL_TIMES - 120) / 30) ** 2))
        values[:, 0, 4:10, 12:18] = values.max() * (0.2 + 0.6 * bump[:, None, None])
        return values

    names = [f"s{i}" for i in range(12)]
    for seed, name in enumerate(names):
        write_subject(tmp_path / f"{name}.nii", seed, **({} if seed else {"spoil": with_lesion}))
    outcomes = run(tmp_path, tmp_path / "out", names, regions=())
    assert not any(outcome.outlier for outcome in outcomes.values())
    patient, control = (maps_of(tmp_path / "out", name) for name in names[:2])
    lesion = patient[:, 0, 7, 15].argmax()
    assert len(patient) == 4 and (patient[lesion] > patient[lesion].max() / 2).sum() == 36
    assert control[lesion].max() < 0.05 * control.max()


def test_the_gains_and_offsets_of_recordings_make_no_sources(tmp_path, rng):
    mixing, seconds = rng.normal(size=(5, 2)), np.arange(2000) / 250
    for i in range(3):
        waves = np.array([np.sin((50 + 7 * i) * seconds), (2.3 * seconds + i / 3) % 1 * 3 - 1.5])
        values = mixing @ waves + rng.normal(0, 0.02, (5, 2000)) + rng.normal(0, 3, (5, 1))
        table, header = np.c_[seconds, 6**i * values.T], "time (s),a,b,c,d,e"
        np.savetxt(tmp_path / f"r{i}.csv", table, delimiter=",", header=header, comments="")
    files, out = sorted(tmp_path.glob("*.csv")), tmp_path / "out"
    bss_gui.run_batch(files, None, out, joint=True, format="npz")
    found = np.load(out / "r2" / "sources.npz")["sources"]
    assert len(found) == 2 and np.abs(correlations(waves, found)).max(1).min() > 0.99
    assert np.abs(found.mean(1)).max() < 0.05 * found.std()
