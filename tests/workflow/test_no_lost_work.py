"""Outputs spare every input, replace only what they wrote, and leave nothing behind."""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import replace

import edfio
import numpy as np
import pytest

import bss_gui
from bss_gui import BssError, Dataset
from bss_gui.cli import main
from bss_gui.core.sample_axis import Event
from bss_gui.io.export_folder import remove_export
from bss_gui.io.formats.archive import remove_abandoned_folders
from bss_gui.io.inputs import reading_for
from bss_gui.io.masks import load_mask, save_mask
from bss_gui.workflow.workspace import as_workspace
from tests.io.samples import contents, result_of, save_nifti
from tests.methods.mcca.mixes import linear, resonators

ECHO_TIMES = np.array([10, 20, 40, 80])


@pytest.fixture
def result(rng):
    data = Dataset(rng.random((4, 20, 20)))
    return result_of(data, rng.random((3, 20, 20)), ("Fat", "Water", "Rest"))


def recording(rng, *labels):
    events = tuple(Event(1, 0, label) for label in labels)
    return bss_gui.separate(Dataset(linear(resonators(rng, 3), 4), sample_rate=250, events=events))


def names_in(folder):
    return {file.name for file in folder.iterdir()}


def test_overwriting_keeps_a_mask_from_the_output_folder(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    t2 = np.broadcast_to(np.repeat([30, 60, 120], 8), (24, 24))
    np.save("scan.npy", 1000 * np.exp(-ECHO_TIMES[:, None, None] / t2) + rng.random((4, 24, 24)))
    scan = ["scan.npy", "--channel-times", "10,20,40,80", "--axis-kind", "echo_time", "--out", "o"]
    assert main(["classify", *scan]) == 0
    mask = ["--mask", "o/classes.nii.gz", "--overwrite"]
    assert main(["measure", *scan, "--model", "t2", *mask]) == 0
    assert {"classes.nii.gz", "classes_itksnap.txt"} <= names_in(tmp_path / "o")
    assert "regions.csv" not in names_in(tmp_path / "o")


def test_no_output_replaces_a_file_that_was_read_for_the_data(tmp_path, result):
    bss_gui.export(result, tmp_path)
    with reading_for(replace(result.data, name="A copy")):
        bss_gui.load(tmp_path / "mixing.csv")
    before = contents(tmp_path)
    with pytest.raises(BssError, match=r"mixing\.csv is part of the input"):
        bss_gui.export(result, tmp_path, overwrite=True)
    with pytest.raises(BssError, match="part of the input"):
        bss_gui.write_report(result, tmp_path / "mixing.csv")
    assert contents(tmp_path) == before


def test_an_export_does_not_replace_the_signatures_that_it_was_given(tmp_path):
    data = bss_gui.example("perfusion")
    bss_gui.export(bss_gui.separate(data, "camns", n_sources=2), tmp_path)
    again = bss_gui.separate(data, "camns", signatures=tmp_path / "mixing.csv")
    with pytest.raises(BssError, match=r"mixing\.csv is part of the input"):
        bss_gui.export(again, tmp_path, overwrite=True)


def test_a_mask_can_be_edited_in_place_but_not_replaced_by_cleaned_data(tmp_path, result):
    path, mask = tmp_path / "mask.tif", np.eye(20, dtype=bool)
    save_mask(mask, result.data, path)
    save_mask(~load_mask(path, result.data), result.data, path)
    with pytest.raises(BssError, match="part of the input"):
        bss_gui.save_cleaned(result, "Fat", path, overwrite=True)


def test_an_export_replaces_exactly_the_files_that_it_listed(tmp_path, result):
    bss_gui.export(result, tmp_path, format="png", sources="Water")
    (tmp_path / "sources_7.png").write_text("mine")
    written = bss_gui.export(result, tmp_path, format="npz", overwrite=True)
    assert names_in(tmp_path) == {"sources_7.png", *(file.name for file in written)}


def test_the_report_is_part_of_the_export(tmp_path):
    result = bss_gui.separate(bss_gui.example("perfusion"), n_sources=2)
    written = bss_gui.export(result, tmp_path, report=True)
    assert written[-1].name == "report.html" and set(written) == set(tmp_path.iterdir())
    (tmp_path / "notes.txt").write_text("mine")
    assert set(remove_export(tmp_path)) == set(written) and names_in(tmp_path) == {"notes.txt"}
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(BssError, match="already holds"):
        bss_gui.export(result, tmp_path, report=True)


@pytest.mark.parametrize("recipe", [{}, {"further_files": ["measured_t2.tif"]}])
def test_exports_of_earlier_releases_are_recognised(tmp_path, recipe):
    ours = {"sources.tif", "mixing.csv", "recipe.json", *recipe.get("further_files", ())}
    for name in (*ours, "figure.pdf", "sources.mat"):
        (tmp_path / name).write_text(json.dumps(recipe))
    os.utime(tmp_path / "sources.mat", (0, 0))
    removed = remove_export(tmp_path, [tmp_path / "mixing.csv"])
    assert {file.name for file in removed} == ours - {"mixing.csv"}
    assert names_in(tmp_path) == {"figure.pdf", "sources.mat", "mixing.csv"}


def test_sources_can_be_given_by_name(tmp_path, result):
    path = bss_gui.export(result, tmp_path, sources=["Rest", 1])[0]
    np.testing.assert_array_equal(bss_gui.load(path).values, result.sources[[2, 0]])
    by_name, by_index = (bss_gui.without_sources(result, given) for given in ("Water", 1))
    np.testing.assert_array_equal(by_name.values, by_index.values)
    with pytest.raises(BssError, match="Several sources"):
        bss_gui.without_sources(replace(result, names=("Fat", "Fat", "Rest")), "Fat")


def test_replacing_a_recording_removes_its_events(tmp_path, rng):
    bss_gui.save_cleaned(recording(rng, "first"), [], tmp_path / "cleaned.csv")
    bss_gui.save_cleaned(recording(rng), [], tmp_path / "cleaned.csv", overwrite=True)
    assert names_in(tmp_path) == {"cleaned.csv"}


def test_an_export_removes_the_events_of_a_recording_that_it_replaces(tmp_path, rng):
    bss_gui.save_cleaned(recording(rng, "first"), [], tmp_path / "cleaned.csv")
    work = as_workspace(recording(rng))
    work = replace(work, runs=(replace(work.run, removed=(0,)),))
    bss_gui.export(work, tmp_path, format="csv", overwrite=True)
    assert not bss_gui.load(tmp_path / "cleaned.csv").events


def test_the_events_of_another_recording_are_not_adopted(tmp_path, rng):
    bss_gui.save_cleaned(recording(rng, "first"), [], tmp_path / "cleaned.csv")
    with pytest.raises(BssError, match=r"cleaned_events\.tsv already exists"):
        bss_gui.save_cleaned(recording(rng), [], tmp_path / "cleaned.wav")
    bss_gui.save_cleaned(recording(rng, "second"), [], tmp_path / "cleaned.edf")
    for name, label in (("cleaned.csv", "first"), ("cleaned.edf", "second")):
        assert [event.label for event in bss_gui.load(tmp_path / name).events] == [label]


def test_files_unpacked_by_a_killed_process_are_removed(tmp_path, monkeypatch, rng):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.write(save_nifti(tmp_path / "scan.nii", rng.random((3, 4, 2, 2))), "scan.nii")
    script = (
        "import os, sys, bss_gui\n"
        "kill = lambda _, step: step == 'Reading scan.nii' and os.kill(os.getpid(), 9)\n"
        "bss_gui.load(sys.argv[1], progress=kill)"
    )
    assert abs(subprocess.run([sys.executable, "-c", script, path]).returncode) == 9
    assert list(temporary.rglob("scan.nii"))
    # The sweeps during this load must spare the folder that is being read.
    bss_gui.load(path, progress=lambda *_: remove_abandoned_folders())
    assert not names_in(temporary)


def test_annotations_do_not_carry_the_patient_into_an_export(tmp_path, rng):
    signals = [edfio.EdfSignal(row[:2000], 250) for row in linear(resonators(rng, 3), 4)]
    notes = [edfio.EdfAnnotation(0, None, "Given Surname"), edfio.EdfAnnotation(3, 0, "Cue")]
    patient = edfio.Patient(name="Given_Surname")
    edfio.Edf(signals, annotations=notes, patient=patient).write(tmp_path / "a.edf")
    exported = bss_gui.export(bss_gui.separate(tmp_path / "a.edf"), tmp_path / "o", format="edf")
    assert [event.label for event in bss_gui.load(exported[0]).events] == ["X X", "Cue"]


def test_measured_signals_are_written_as_edf_with_their_units(tmp_path, capsys):
    curves = 1000 * np.exp(-ECHO_TIMES[:, None] / np.linspace(40, 80, 100))
    np.save(tmp_path / "a.npy", curves)
    command = ["measure", str(tmp_path / "a.npy"), "--model", "t2", "--format", "edf"]
    command += ["--channel-times", "10,20,40,80", "--axis-kind", "echo_time"]
    assert main([*command, "--out", str(tmp_path / "untimed")]) != 0
    assert "needs a sampling rate" in capsys.readouterr().err
    assert main([*command, "--sample-rate", "10", "--out", str(tmp_path / "o")]) == 0
    t2 = bss_gui.load(tmp_path / "o" / "measured_t2.edf")
    assert t2.channel_units == ("ms",)
    np.testing.assert_allclose(t2.values[0], np.linspace(40, 80, 100), rtol=0.01)
