import edfio
import numpy as np
import pytest

import bss_gui
from bss_gui.core.errors import BssError
from bss_gui.core.sample_axis import Event

WAVES = 80 * np.sin(np.outer([0.05, 0.13], np.arange(400))) + [[5], [-30]]


def signals(kind=edfio.EdfSignal):
    return [
        kind(wave, 100, label=label, physical_dimension="uV")
        for wave, label in zip(WAVES, ("Fp1", "Cz"), strict=True)
    ]


@pytest.fixture
def path(tmp_path):
    annotations = [edfio.EdfAnnotation(1, None, "eyes shut")]
    edfio.Edf(signals(), annotations=annotations).write(tmp_path / "a.edf")
    return tmp_path / "a.edf"


def test_names_units_rate_and_physical_values(path):
    path.write_bytes(path.read_bytes().replace(b"uV", b"\xb5V", 2))
    data = bss_gui.load(path)
    np.testing.assert_allclose(data.values, WAVES, atol=0.01)
    assert data.stored.dtype == np.int16
    assert (data.channel_names, data.channel_units) == (("Fp1", "Cz"), ("µV", "µV"))
    assert data.sample_rate == 100


def test_bdf_keeps_24_bits_and_leaves_out_its_event_codes(tmp_path):
    status = edfio.BdfSignal(np.arange(400.0), 100, label="Status")
    edfio.Bdf([*signals(edfio.BdfSignal), status]).write(tmp_path / "a.bdf")
    data = bss_gui.load(tmp_path / "a.bdf")
    np.testing.assert_allclose(data.values, WAVES, atol=1e-4)
    assert data.origin.skipped[0].startswith("Status")


def test_mixed_rates_are_a_choice(path):
    edfio.Edf([edfio.EdfSignal(np.arange(8.0), 2, label="Breath"), *signals()]).write(path)
    data = bss_gui.load(path)
    assert data.channel_names == ("Fp1", "Cz")
    assert data.origin.skipped == ("Breath: sampled at 2Hz, not 100Hz",)
    slow = data.origin.choices[0].alternatives[0].value
    assert bss_gui.load(path, **{data.origin.choices[0].option: slow}).sample_rate == 2


def test_a_pause_becomes_a_boundary_and_later_events_move_up(path):
    path.write_bytes(path.read_bytes().replace(b"+3\x14\x14", b"+9\x14\x14"))
    path.write_bytes(path.read_bytes().replace(b"+1\x14eyes", b"+9\x14eyes"))
    data = bss_gui.load(path)
    assert data.sample_rate == 100
    assert set(data.events) == {Event(3, 0, "boundary"), Event(3, 0, "eyes shut")}
    assert "pauses" in data.origin.notes[0]


def test_a_file_that_is_cut_short_says_so(path):
    whole = path.read_bytes()
    path.write_bytes(whole[:-10])
    data = bss_gui.load(path)
    np.testing.assert_allclose(data.values, WAVES[:, :300], atol=0.01)
    assert "3 of the 4" in data.origin.notes[0]
    for length in (5, 250, 600, 1030):
        path.write_bytes(whole[:length])
        with pytest.raises(BssError, match=r"a\.edf"):
            bss_gui.load(path)


def test_corrupted_headers_give_data_or_a_message(path, rng):
    whole, refused = np.frombuffer(path.read_bytes(), np.uint8), 0
    for _ in range(rounds := 200):
        broken = whole.copy()
        broken[rng.integers(180, 1024, 3)] = rng.choice(list(b"09-. e"), 3)
        path.write_bytes(broken.tobytes())
        try:
            assert bss_gui.load(path).is_signal
        except BssError:
            refused += 1
    assert 0 < refused < rounds


@pytest.mark.real_data
def test_public_eeg(real_data):
    data = bss_gui.load(real_data / "eeg")
    assert (data.n_channels, data.sample_rate) == (21, 500)
    assert (data.channel_names[0], data.channel_units[0]) == ("EEG Fp1", "uV")


def test_annotations_are_events(path):
    assert bss_gui.load(path).events == (Event(1, 0, "eyes shut"),)


def test_annotations_in_another_encoding_do_not_keep_the_signals_shut(path):
    path.write_bytes(path.read_bytes().replace(b"shut", b"sh\xfct"))
    assert bss_gui.load(path).n_channels == 2
