"""An MNE recording goes in, and comes out cleaned with everything else as it was."""

import numpy as np
import pytest

import bss_gui
from bss_gui import BssError
from bss_gui.core.electrodes import montage_of

mne = pytest.importorskip("mne")
mne.set_log_level("warning")

RATE = 200
TIMES = np.arange(30 * RATE) / RATE
HUM = np.sin(2 * np.pi * 50 * TIMES)
NAMES = ["STI", "Fp1", "Fp2", "EOG", "C3", "Cz", "O1", "T8"]
TYPES = ["stim", "eeg", "eeg", "eog", "eeg", "eeg", "eeg", "eeg"]
GOOD = ["Fp1", "Fp2", "C3", "O1", "T8"]


@pytest.fixture(params=[None, 1e9], ids=["undated", "dated"])
def raw(request, rng):
    sources = [HUM, np.sin(63 * TIMES), np.sign(np.sin(9 * TIMES))]
    values = 2e-5 * rng.normal(size=(8, 3)) @ sources + 1e-7 * rng.normal(size=(8, len(TIMES)))
    values[0] = 0
    values[0, 5 * RATE : 5 * RATE + 10] = 7
    raw = mne.io.RawArray(values, mne.create_info(NAMES, RATE, TYPES))
    positions = dict(zip(NAMES[1:3] + NAMES[4:], 0.05 * rng.normal(size=(6, 3)), strict=True))
    raw.set_montage(mne.channels.make_dig_montage(positions, coord_frame="head"))
    raw.set_meas_date(request.param)
    raw.info["bads"] = ["Cz"]
    raw.set_annotations(mne.Annotations([4, 10], [0, 2], ["Cue", "BAD_movement"]))
    return raw.crop(2)


def test_the_good_data_channels_are_loaded_with_events_and_positions(raw):
    data = bss_gui.load(raw)
    assert (list(data.channel_names), data.sample_rate) == (GOOD, RATE)
    np.testing.assert_allclose(data.values, raw.get_data(GOOD, units="uV"))
    events = [(e.onset, e.duration, e.label) for e in data.events]
    assert events == [(2, 0, "Cue"), (3, 0, "7"), (8, 2, "BAD_movement")]
    assert data.electrodes["C3"] == tuple(raw.get_montage().get_positions()["ch_pos"]["C3"])
    assert montage_of(data).channels == [0, 1, 2, 3, 4]


def test_a_cleaned_recording_differs_only_by_the_removed_source(raw):
    before = raw.get_data()
    result = bss_gui.separate(raw, "mcca", n_sources=3)
    hum = HUM[2 * RATE :]
    source = int(np.argmax([abs(np.corrcoef(one, hum)[0, 1]) for one in result.sources]))
    cleaned = bss_gui.to_mne(bss_gui.without_sources(result, source))
    assert abs(cleaned.get_data(GOOD) @ hum).max() < 0.01 * abs(raw.get_data(GOOD) @ hum).max()
    alpha = np.sin(63 * TIMES[2 * RATE :])
    np.testing.assert_allclose(cleaned.get_data(GOOD) @ alpha, raw.get_data(GOOD) @ alpha, 0.01)
    others = ["STI", "EOG", "Cz"]
    np.testing.assert_allclose(cleaned.get_data(others), raw.get_data(others), rtol=1e-12)
    assert (cleaned.ch_names, cleaned.get_channel_types()) == (NAMES, TYPES)
    assert (cleaned.info["bads"], cleaned.first_samp) == (["Cz"], raw.first_samp)
    assert cleaned.annotations == raw.annotations
    assert cleaned.get_montage() == raw.get_montage()
    np.testing.assert_array_equal(raw.get_data(), before)


def test_bad_spans_do_not_affect_the_fit(raw, rng):
    expected = bss_gui.separate(raw, "mcca", n_sources=3).mixing
    raw[1:, 8 * RATE : 10 * RATE] = 1e-3 * rng.normal(size=(7, 2 * RATE)).cumsum(1)
    found = bss_gui.separate(raw, "mcca", n_sources=3).mixing
    assert (abs(np.corrcoef(found.T, expected.T)[:3, 3:]).max(0) > 0.999).all()


def test_a_file_round_trip_keeps_the_values_and_events(raw, tmp_path):
    raw.save(path := tmp_path / "a_raw.fif")
    result = bss_gui.separate(mne.io.read_raw_fif(path), "mcca", n_sources=3)
    bss_gui.save_cleaned(result, [], tmp_path / "copy.bdf")
    copy = bss_gui.to_mne(bss_gui.load(tmp_path / "copy.bdf"))
    np.testing.assert_allclose(copy.get_data(GOOD), raw.get_data(GOOD), atol=1e-10)
    assert copy.annotations.onset[copy.annotations.description == "Cue"] == [2]


@pytest.mark.parametrize("kind", ["misc", "ecg", "mag"])
def test_other_channel_types_make_a_round_trip(kind, rng):
    raw = mne.io.RawArray(1e-9 * rng.normal(size=(3, 500)), mne.create_info(3, RATE, kind))
    data = bss_gui.load(raw)
    assert data.n_channels == 3
    np.testing.assert_allclose(bss_gui.to_mne(data).get_data(), raw.get_data(), rtol=1e-12)


def test_mistakes_get_a_message(raw):
    with pytest.raises(BssError, match="continuous Raw"):
        bss_gui.separate(mne.make_fixed_length_epochs(raw))
    with pytest.raises(BssError, match="own sampling rate"):
        bss_gui.separate(raw, sample_rate=100)
    with pytest.raises(BssError, match="Only signals"):
        bss_gui.to_mne(bss_gui.Dataset(np.ones((2, 8, 8))))
    raw.info["bads"] = NAMES
    with pytest.raises(BssError, match="bads"):
        bss_gui.separate(raw)
