from dataclasses import replace

import edfio
import numpy as np
import pytest

import bss_gui
from bss_gui import BssError, Dataset
from bss_gui.core.sample_axis import Event
from bss_gui.io.formats.recordings import write_recording

EVENTS = Event(0.25, 0, "flash"), Event(1.5, 0.5, "Augen geöffnet")


def recording(length=1000, rate=250, size=80):
    values = size * (np.sin(np.outer([0.05, 0.13], np.arange(length))) + np.array([[0.1], [-3]]))
    return Dataset(
        values,
        sample_rate=rate,
        channel_names=("Fp1", "Cz"),
        channel_units=("uV", "mV"),
        events=EVENTS,
        name="Jane Doe",
    )


def reopened(data, path):
    write_recording(data, path)
    return bss_gui.load(path)


@pytest.mark.parametrize(
    "length, rate, size",
    [
        (1000, 250, 80),
        (1009, 128, 1e-13),
        (30_504, 128, 1e9),
        (997, 1000 / 3, 1e-5),
        (2003, 1017.25, 1),
        (700, 0.4, 1),
        (100_003, 44_100, 1),
    ],
)
def test_edf_keeps_any_length_rate_and_size(tmp_path, length, rate, size):
    data = recording(length, rate, size)
    back = reopened(data, tmp_path / "a.edf")
    np.testing.assert_allclose(back.values, data.values, rtol=0, atol=3e-5 * size)
    assert back.sample_rate == pytest.approx(rate, rel=1e-9)
    assert (back.channel_names, back.channel_units) == (data.channel_names, data.channel_units)
    assert back.events == EVENTS


def test_edf_names_no_patient_and_no_date(tmp_path):
    patient = edfio.Patient(code="MRN123", name="Doe_Jane")
    signals = [edfio.EdfSignal(row, 250) for row in recording().values]
    edfio.Edf(signals, patient=patient).write(tmp_path / "Doe.edf")
    write_recording(bss_gui.load(tmp_path / "Doe.edf"), tmp_path / "a.edf")
    written = edfio.read_edf(tmp_path / "a.edf")
    assert written.local_patient_identification == "X X X X"
    assert written.local_recording_identification == "Startdate X X X X"
    assert b"Doe" not in (tmp_path / "a.edf").read_bytes()


def test_edf_marks_gaps_and_keeps_flat_channels_and_awkward_names(tmp_path):
    values = np.vstack([recording().values, np.full((2, 1000), [[7], [np.nan]])])
    values[0, 250:300] = np.nan
    names = tuple(f"Électrode abdominale numéro {i}" for i in range(4))
    data = Dataset(values, sample_rate=250, channel_names=names, channel_units=("µV",) * 4)
    back = reopened(
        replace(data, start_time=10, events=(Event(11, 0, "a\nb"),)), tmp_path / "a.edf"
    )
    assert set(back.events) == {Event(1, 0, "a b"), Event(1, 0.2, "BAD_missing")}
    np.testing.assert_allclose(back.values[2:], np.nan_to_num(values[2:]), atol=1e-3)
    assert len(set(back.channel_names)) == 4
    assert back.channel_units[0] == "uV"


def test_csv_keeps_names_units_and_rate_with_the_events_beside_it(tmp_path):
    data = recording()
    back = reopened(data, tmp_path / "a.csv")
    np.testing.assert_allclose(back.values, data.values, rtol=1e-6)
    assert (back.channel_names, back.channel_units) == (data.channel_names, data.channel_units)
    assert back.sample_rate == pytest.approx(250)
    assert (tmp_path / "a_events.tsv").read_text("utf-8-sig").endswith("1.5\t0.5\tAugen geöffnet\n")


@pytest.mark.parametrize("size", [0.1, 80])
def test_wav_is_scaled_only_if_it_would_clip_and_says_by_how_much(tmp_path, size):
    data = recording(size=size)
    back = reopened(data, tmp_path / "a.wav")
    name, unit, scale = (tmp_path / "a_channels.tsv").read_text().splitlines()[1].split("\t")
    assert (name, unit, float(scale) == 1) == ("Fp1", "uV", size < 1)
    assert np.abs(back.values).max() <= 1
    np.testing.assert_allclose(back.values * float(scale), data.values, rtol=1e-5)


@pytest.mark.parametrize(
    "name, rate, message",
    [("a.edf", None, "sampling rate"), ("a.wav", 99.5, "whole"), ("a.edf", 1e13, "cannot store")],
)
def test_a_rate_that_the_format_cannot_hold_is_refused(tmp_path, name, rate, message):
    with pytest.raises(BssError, match=message):
        write_recording(recording(rate=rate), tmp_path / name)
