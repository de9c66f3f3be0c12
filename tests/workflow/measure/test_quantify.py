import csv
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from scipy.io import savemat

import bss_gui
from benchmarks import quantities_cases as cases
from bss_gui.cli.program import main
from bss_gui.core.check import Check
from bss_gui.core.errors import BssError, Cancelled
from bss_gui.core.prepared import Prepared
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.preparation.steps import prepare
from bss_gui.workflow.measure import tables
from bss_gui.workflow.measure.curve_fits import Number
from bss_gui.workflow.measure.maps import recompute_measurement
from bss_gui.workflow.measure.measurement import MeasureSetup, methods_text, with_measurement
from bss_gui.workflow.measure.numbers import region_numbers, source_numbers
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.recipe.file import read_recipe
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.storage.packing import from_inline, to_inline
from bss_gui.workflow.storage.records import from_record, to_record
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import as_workspace

ANGLES = np.array([2, 5, 10, 20.0])


@pytest.fixture(scope="module")
def subject():
    return cases.perfusion(1, size=40, frame=3, delay=6, mixed=True)


@pytest.fixture(scope="module")
def result(subject):
    """With the signatures that the true fractions give, so that only the measuring is tested."""
    amounts = (subject.fractions * (80 + np.arange(40))).reshape(3, -1)
    mixing = subject.data.stored.reshape(100, -1) @ np.linalg.pinv(amounts)
    return bss_gui.separate(subject.data, model=NonNegativeModel(mixing / mixing.max(0)))


@pytest.fixture(scope="module")
def found(result):
    return bss_gui.quantify(result, "extended-tofts")


def ktrans_error(found, subject):
    tissue = subject.fractions[0] < 0.01
    return cases.percent_off(found.maps["ktrans"][tissue], subject.ktrans[tissue])


def flip_angle_scan(t1):
    values = cases.gradient_echo(1000 / t1, ANGLES[:, None, None])
    return cases.scan(values, "flip_angle", ANGLES, repetition_time=cases.TR)


def test_the_artery_and_the_mixed_tissues_are_found_among_the_sources(found, result, subject):
    assert (subject.fractions[0][found.aif_voxels] > 0.95).all()
    assert found.setup.constants.delay == pytest.approx(6, abs=1)
    assert np.sort(found.sources["ktrans"])[:2] == pytest.approx([0.08, 0.5], rel=0.1)
    assert (
        sum(tables.remarks(row) == "this is the artery" for row in source_numbers(result, found))
        == 1
    )


def test_parkers_curve_stands_in_for_an_artery_that_is_half_blood():
    thin = cases.perfusion(2, size=40, artery_share=0.4)
    found = bss_gui.quantify(bss_gui.separate(thin.data, n_sources=3), "extended-tofts")
    assert found.aif_voxels is None
    assert ["AIF", "Parker’s population curve", "assumed"] in tables.constants_table(found)[1]
    assert "Parker’s curve was used" in found.checks[0].finding
    assert "peaked too low" in methods_text(found, lambda _: 1)
    assert ktrans_error(found, thin) < 40
    drawn = bss_gui.quantify(thin.data, "extended-tofts", artery=thin.fractions[0] > 0.39)
    assert (drawn.checks[0].level, drawn.setup.aif_origin) == ("warning", "region")


def test_parkers_curve_goes_to_the_bolus_however_short_the_baseline():
    blood = np.r_[np.zeros(600), cases.blood()[:-600]] / (1 - cases.HAEMATOCRIT)
    signal = cases.gradient_echo(1 / 1.2 + 4.5 * cases.tissue(blood, *cases.FAST))[::40]
    data = cases.scan(signal, "time", cases.FINE[::40], repetition_time=4, flip_angle=20)
    found = bss_gui.quantify(data, "extended-tofts", artery="parker", baseline_frames=2)
    assert found.maps["ktrans"].item() == pytest.approx(0.5, rel=0.05)


@pytest.mark.parametrize("heading", ["", "time,plasma\n", "Time (min),Cp\n", "plasma\n"])
def test_the_artery_can_be_a_table(heading, subject, tmp_path):
    seconds = np.array(subject.data.axis.values) / (60 if "min" in heading else 1)
    columns = subject.plasma if heading == "plasma\n" else np.c_[seconds, subject.plasma]
    np.savetxt(
        path := tmp_path / "aif.csv", columns, "%.8f", ",", header=heading.strip(), comments=""
    )
    function = bss_gui.quantify(subject.data, "patlak", artery=path, delay=0).setup.aif
    np.testing.assert_allclose(function.seconds, subject.data.axis.values, atol=1e-3)
    np.testing.assert_allclose(function.plasma, subject.plasma, atol=1e-6)


def test_t1_may_be_a_map_or_be_measured_from_another_scan(subject, tmp_path):
    def ktrans(t10):
        given = {"artery": subject.plasma, "delay": 6, "t10": t10}
        return bss_gui.quantify(subject.data, "extended-tofts", **given).maps["ktrans"]

    t1 = np.full(subject.data.grid, 1200.0)
    t1[20:] = 700
    expected = np.where(t1 > 1000, ktrans(1200), ktrans(700))
    scan = flip_angle_scan(t1)
    variables = {
        "DCEdata": subject.data.stored,
        "T1data": scan.stored,
        "T1flip": ANGLES,
        "TR": 0.004,
    }
    savemat(tmp_path / "both.mat", variables)
    for t10 in (t1, scan, bss_gui.quantify(scan, "t1"), tmp_path / "both.mat"):
        np.testing.assert_allclose(ktrans(t10), expected, rtol=0.01, atol=1e-3)
    t1[0] = np.nan
    assert np.isnan(ktrans(t1)[0]).all()


@pytest.mark.parametrize(
    ("model", "given", "words"),
    [
        ("t2", {}, "2 different echo times, and these channels vary in “Time"),
        ("kinetics", {}, "no model 'kinetics'"),
        ("tofts", {"artery": "parker", "flipangle": 20}, "no setting 'flipangle'"),
        ("tofts", {"artery": "parker", "repetition_time": 0.004}, "from 0.5"),
        ("tofts", {"artery": "parker", "t10": np.full((40, 40), 1.2)}, "in seconds"),
        ("tofts", {"artery": "parker", "t10": np.ones((3, 3))}, "shaped"),
        ("tofts", {"artery": "parker", "baseline_frames": 99}, "too few"),
        ("tofts", {"artery": np.arange(7.0)}, "each of the 100 frames"),
        ("tofts", {"artery": [[0, 1, 2], [0, 5, 1]]}, "covers the scan"),
        ("tofts", {"artery": np.zeros((40, 40), bool)}, "region is empty"),
        ("dsc", {"artery": "parker", "echo_time": 30}, "does not describe a DSC"),
        ("dsc", {"artery": np.arange(100.0)}, "Echo time"),
        ("uptake", {"b1": np.ones((40, 40))}, "uses none"),
    ],
)
def test_what_is_missing_or_wrong_is_named(model, given, words, subject):
    with pytest.raises(BssError, match=words):
        bss_gui.quantify(subject.data, model, **given)


def test_tr_and_the_flip_angle_are_never_guessed_and_few_frames_are_refused(subject):
    bare = cases.scan(subject.data.stored, "time", subject.data.axis.values)
    with pytest.raises(BssError, match="repetition_time and flip_angle"):
        bss_gui.quantify(bare, "tofts", artery="parker")
    with pytest.raises(BssError, match="5 different frame times, and this data has 4"):
        bss_gui.quantify(bare.with_channels(range(4)), "tofts")


def test_a_regions_uncertainty_is_the_spread_over_noise(rng):
    echoes = np.arange(1, 13) * 10.0
    data = cases.scan(
        np.exp(-echoes / 60)[:, None] + rng.normal(0, 0.01, (12, 60)), "echo_time", echoes
    )
    regions = [Region("One", "", voxels[None]) for voxels in np.eye(60, dtype=bool)]
    rows = region_numbers(
        bss_gui.quantify(data, "t2"), [*regions, Region("", "", ~data.stored.any(0))]
    )
    values, errors = np.transpose(
        [(r.numbers["t2"].value, r.numbers["t2"].error) for r in rows[:-1]]
    )
    assert np.median(errors) == pytest.approx(values.std(), rel=0.3)
    assert tables.remarks(rows[-1]) == "values are missing"


def test_only_a_source_that_the_verdict_doubts_has_a_warning(found, result):
    """The residual of every real scan has a pattern, so that alone says nothing about a source."""
    run = replace(result, checks=(), fit=replace(result.fit, patterned_residual=True))
    assert not any(row.warning for row in source_numbers(run, found))
    doubted = replace(run, checks=(Check("Overlap", "warning", ""),))
    assert any("overlap" in row.warning for row in source_numbers(doubted, found))


def test_sources_that_are_no_amounts_get_no_constants(found, subject):
    rows = source_numbers(bss_gui.separate(subject.data, "ica", n_sources=3), found)
    assert {row.numbers["ktrans"].value for row in rows} == {None}


def test_a_saved_setup_gives_the_same_maps_without_its_run(subject):
    moved = subject.data.stored.copy()
    moved[50] = np.roll(moved[50], 2, 0)
    data = replace(subject.data, stored=moved)
    settings = {"leave_out": (3,), "correct_motion": True, "equalise_gains": True, "dark_level": 1}
    run = bss_gui.separate(data, n_sources=3, **settings)
    first = bss_gui.quantify(run, "tofts", artery=subject.fractions[0] > 0.99)
    setup = from_record(to_record(first.setup, to_inline), MeasureSetup, from_inline)
    again = recompute_measurement(setup, prepare(data, run.inputs.settings, run.corrections))
    np.testing.assert_equal(dict(again.maps), dict(first.maps))
    with pytest.raises(BssError, match="other data"):
        recompute_measurement(setup, Prepared.as_loaded(data.with_channels(range(9))))


def test_one_subjects_artery_and_maps_are_not_used_for_another(subject, tmp_path):
    aorta = Region("Aorta", "#ff0000", subject.fractions[0] > 0.99)
    t1 = np.full(subject.data.grid, 1200.0)
    bss_gui.export(bss_gui.quantify(subject.data, "patlak", artery=aorta, t10=t1), tmp_path)
    other_data = replace(subject.data, stored=2 * subject.data.stored)
    own = replace(aorta, voxels=subject.fractions[0] > 0.9)

    def repeated(regions, **options):
        other = Subject(other_data, regions=regions, measure_options=options)
        work = run_plan(read_recipe(tmp_path), other)
        return work.measurements, " ".join(check.finding for check in work.all_checks())

    measurements, findings = repeated((own,))
    assert not measurements and "T1 map was made for other data" in findings
    measurements, findings = repeated((), t10=1000)
    assert not measurements and "was drawn on other data" in findings
    (other,), _ = repeated((own,), t10=1000)
    np.testing.assert_array_equal(other.aif_voxels, own.voxels)


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_blank_frame_disturbs_neither_the_aif_nor_the_sources(value, subject):
    stored = subject.data.stored.copy()
    stored[40] = value
    run = bss_gui.separate(replace(subject.data, stored=stored), n_sources=3)
    found = bss_gui.quantify(run, "extended-tofts")
    assert 40 not in found.setup.channels
    assert (subject.fractions[0][found.aif_voxels] > 0.95).all()
    assert np.nanmax(found.sources["ktrans"]) == pytest.approx(0.5, rel=0.15)


def test_a_new_measurement_replaces_those_whose_maps_it_shares(found, subject):
    uptake, patlak = (
        bss_gui.quantify(subject.data, m, artery="parker") for m in ("uptake", "patlak")
    )
    assert with_measurement((found, uptake), patlak) == (uptake, patlak)


def test_measuring_can_be_cancelled_between_chunks(subject):
    def progress(share, step):
        if step.startswith("Measuring"):
            raise Cancelled

    with pytest.raises(Cancelled):
        bss_gui.quantify(subject.data, "uptake", progress=progress)


@pytest.mark.parametrize("format", ["nifti", "tiff", "png", "nrrd", "npz", "mat"])
def test_every_map_is_exported_with_the_tables(format, found, result, tmp_path):
    work = replace(as_workspace(result), measurements=(found,))
    names = [file.name for file in bss_gui.export(work, tmp_path, format=format)]
    assert sorted(names) == sorted(file.name for file in tmp_path.iterdir())
    assert all(any(name.startswith(f"measured_{key}.") for name in names) for key in found.maps)
    with (tmp_path / "measured_extended_tofts_numbers.csv").open(encoding="utf-8-sig") as file:
        values = [float(row["Ktrans (1/min)"] or "nan") for row in csv.DictReader(file)]
    np.testing.assert_allclose(values, found.sources["ktrans"])
    if format == "nifti":
        image = nib.load(tmp_path / "measured_ktrans.nii.gz")
        assert b"1/min" in image.header["descrip"].item()
        np.testing.assert_array_equal(image.get_fdata().squeeze().T, found.maps["ktrans"])


def test_every_assumption_is_in_the_table_and_the_methods_text(found):
    origins = {name: origin for name, _, origin in tables.constants_table(found)[1]}
    assert origins["Flip angle (°)"] == "from the files"
    assert origins["Haematocrit"] == "assumed"
    assert origins["Baseline frames"] == "found in the data"
    cited = []
    text = methods_text(found, lambda reference: cited.append(reference) or len(cited))
    assert all(part in text for part in ("TR 4 ms", "20°", "1200 ms", "1600 ms", "0.42", "[1]"))
    assert "Tofts" in cited[0]


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (Number(0.25137, 0.0113), "0.251 ± 0.011"),
        (Number(1234.5, 41), "1234 ± 41"),
        (Number(-7.1234e-4, 4e-5), "−0.00071 ± 0.00004"),
        (Number(70.00001, 1e-9), "70.00 ± 0.01"),
        (Number(5611413, 23876), "5,611,000 ± 24,000"),
        (Number(-123456), "−123,000"),
        (Number(0.0012345), "0.00123"),
        (Number(None), "–"),
    ],
)
def test_a_number_is_rounded_to_its_uncertainty(number, text):
    assert tables.number_text(number) == text


def test_the_command_measures_and_repeats_its_recipe(subject, tmp_path, capsys):
    np.save(scan := tmp_path / "scan.npy", subject.data.stored)
    times = ",".join(map(str, subject.data.axis.values))
    command = ["measure", str(scan), "--channel-axis", "0", "--axis-kind", "time"]
    command += ["--channel-times", times, "--model", "tofts", "--out", str(tmp_path / "a")]
    assert main(command) == 1
    assert "--repetition-time and --flip-angle" in capsys.readouterr().err
    command += ["--repetition-time", "4", "--flip-angle", "20", "--sources", "3", "--format", "npz"]
    assert main(command) == 0
    assert "this is the artery" in capsys.readouterr().out
    assert main(command) == 1
    again = ["--recipe", str(tmp_path / "a"), "--out", str(tmp_path / "b"), "--format", "npz"]
    assert main(["measure", str(scan), *again]) == 0
    first, second = (dict(np.load(tmp_path / x / "measured_ktrans.npz")) for x in "ab")
    np.testing.assert_equal(first, second)


def test_the_command_takes_the_preparation_flags(tmp_path):
    echoes = np.arange(1, 7) * 15.0
    curve = 50 + 1000 * np.exp(-echoes / 60) * [1, 1, 1, 1.6, 1, 1]
    np.save(scan := tmp_path / "scan.npy", curve[:, None, None] * np.ones((8, 8)))
    command = ["measure", str(scan), "--channel-axis", "0", "--axis-kind", "echo_time"]
    command += ["--channel-times", ",".join(map(str, echoes)), "--out", str(tmp_path / "a")]
    assert main([*command, "--leave-out", "4", "--dark-level", "50", "--format", "npz"]) == 0
    t2 = next(iter(np.load(tmp_path / "a" / "measured_t2.npz").values()))
    np.testing.assert_allclose(t2, 60, rtol=1e-3)


def test_a_region_that_the_model_fits_badly_has_a_warning():
    echoes = 10.0 * np.arange(1, 33)
    curve = np.exp(-echoes / 200) + 0.2 * np.cos(echoes / 10)
    found = bss_gui.quantify(cases.scan(curve, "echo_time", echoes), "t2", np.ones((1, 1), bool))
    (row,) = region_numbers(found, [Region("All", "#ff0000", np.ones((1, 1), bool))])
    assert "explains only" in row.warning


def test_a_refocusing_angle_is_no_more_precise_than_its_table():
    echoes, whole = 10.0 * np.arange(1, 17), np.ones((1, 1), bool)
    data = cases.scan(np.exp(-echoes / 80), "echo_time", echoes)
    found = bss_gui.quantify(data, "t2", whole, stimulated_echoes=True)
    (row,) = region_numbers(found, [Region("All", "#ff0000", whole)])
    assert tables.number_text(row.numbers["refocusing_angle"]) == "180 ± 8"
