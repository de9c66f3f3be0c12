"""A cleaned recording keeps its triggers, events, other channels, rate and filter settings."""

import edfio
import numpy as np
import pytest
from scipy.io import savemat

import bss_gui
from bss_gui import BssError, Dataset
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.sample_axis import Event
from bss_gui.io.auxiliary_channels import auxiliary_channels, with_triggers_as_events
from bss_gui.io.formats.recordings import write_recording
from bss_gui.io.recording_tables import read_events

RATE, CODES = 250, [1, 2, 255, 2]
TIMES = np.arange(3000) / RATE
WAVES = 20 * np.sin(np.outer([63, 21, 145], TIMES)) + np.random.default_rng(0).normal(
    size=(3, 3000)
)
WAVES = np.array([[1, 0.5, 0.2], [0.3, 1, 0.4], [0.6, 0.1, 1]]) @ WAVES
TRIGGERS = np.zeros(3000)
for i, code in enumerate(CODES):
    TRIGGERS[300 + 500 * i : 305 + 500 * i] = code
ONSETS = [(300 + 500 * i) / RATE for i in range(len(CODES))]


def electrodes(kind=edfio.EdfSignal, values=WAVES, **fields):
    return [
        kind(row, RATE, label=f"E{i}", physical_dimension="uV", **fields)
        for i, row in enumerate(values)
    ]


def clean(source, target, **settings):
    bss_gui.save_cleaned(bss_gui.separate(source, "mcca", **settings), [0], target)
    return target


@pytest.mark.parametrize("name", ["Status", "STI 014", "TRIGGER", "DC3"])
@pytest.mark.parametrize("suffix", [".edf", ".bdf", ".csv"])
def test_a_trigger_channel_is_neither_separated_nor_filtered(tmp_path, name, suffix):
    trigger = edfio.EdfSignal(TRIGGERS, RATE, label=name, physical_range=(0, 1000))
    edfio.Edf([trigger, *electrodes()]).write(path := tmp_path / "in.edf")
    saved = clean(path, tmp_path / f"out{suffix}", high_pass=1)
    for data in map(bss_gui.load, (path, saved)):
        assert data.channel_names == ("E0", "E1", "E2")
        assert [event.label for event in data.events] == list(map(str, CODES))
        assert [event.onset for event in data.events] == pytest.approx(ONSETS)
    np.testing.assert_array_equal(auxiliary_channels(bss_gui.load(saved))[0].values, TRIGGERS)
    assert bss_gui.load(path, triggers="channels").channel_names[0] == name


def test_a_signal_is_not_a_trigger_because_of_its_name():
    data = Dataset(WAVES, sample_rate=RATE, channel_names=("Fp1", "Stim", "Cz"))
    assert with_triggers_as_events(data, LoadOptions()).n_channels == 3
    peak = np.maximum(0.25 - (TIMES - 6) ** 2, 0)
    data = Dataset(np.array([WAVES[0], peak]), channel_names=("Background", "Marker"))
    assert with_triggers_as_events(data, LoadOptions()).n_channels == 2


@pytest.mark.parametrize("idle", [0, 0x1CFF00, -0x700000])
def test_biosemi_status_survives_with_all_its_bits_in_bdf(tmp_path, idle):
    bits = TRIGGERS + idle + 0x10000 * (TIMES >= 10)
    status = edfio.BdfSignal(bits, RATE, label="Status", physical_range=(-(2**23), 2**23 - 1))
    edfio.Bdf([*electrodes(edfio.BdfSignal), status]).write(path := tmp_path / "in.bdf")
    labels = [event.label for event in bss_gui.load(path).events]
    assert labels == [*(str(code + idle % 65536) for code in CODES), "boundary"]
    saved = edfio.read_bdf(clean(path, tmp_path / "out.bdf"))
    np.testing.assert_array_equal(saved.get_signal("Status").data, bits)
    saved = edfio.read_edf(clean(path, tmp_path / "out.edf"))
    np.testing.assert_array_equal(saved.get_signal("Status").data % 65536, bits % 65536)
    assert [note.text for note in saved.annotations] == labels


def test_channels_at_other_rates_are_copied(tmp_path):
    oxygen = edfio.EdfSignal(np.linspace(90, 99.5, 36), 3, label="SpO2", physical_dimension="%")
    edfio.Edf([*electrodes(), oxygen]).write(tmp_path / "in.edf")
    saved = edfio.read_edf(clean(tmp_path / "in.edf", tmp_path / "out.edf")).get_signal("SpO2")
    assert (saved.sampling_frequency, saved.physical_dimension) == (3, "%")
    np.testing.assert_allclose(saved.data, oxygen.data, atol=1e-3)


def test_the_header_states_the_filters_of_each_channel(tmp_path):
    edfio.Edf(electrodes(prefiltering="HP: 0.1 Hz; LP: 70 Hz")).write(tmp_path / "in.edf")
    settings = {"high_pass": 1, "low_pass": 100, "notch": [50], "leave_out": [3]}
    saved = edfio.read_edf(clean(tmp_path / "in.edf", tmp_path / "out.edf", **settings))
    expected = ["HP:1Hz LP:70Hz N:50Hz"] * 2 + ["HP: 0.1 Hz; LP: 70 Hz"]
    assert [signal.prefiltering for signal in saved.signals] == expected


@pytest.mark.parametrize(
    ("channels", "samples", "rate"),
    [(2, 4999, 1000), (2, 3001, 500), (64, 3000, 1000), (30, 2048, 1024), (256, 2500, 5000)],
)
def test_the_rate_is_exact_and_the_records_are_of_legal_size(tmp_path, channels, samples, rate):
    events = tuple(Event(i / 100, 0, "A stimulus with a long name") for i in range(40))
    data = Dataset(np.ones((channels, samples)), sample_rate=rate, events=events)
    write_recording(data, path := tmp_path / "a.edf")
    saved = edfio.read_edf(path)
    assert saved.signals[0].sampling_frequency == rate
    assert path.stat().st_size - saved.bytes_in_header_record <= 61440 * saved.num_data_records
    assert bss_gui.load(path).n_samples == samples


STEPPED = WAVES + np.array([[3000], [-2000], [900]]) * (TIMES >= 6)


def save_eeglab(folder, **fields):
    fields = {"data": STEPPED, "nbchan": 3, "pnts": 3000, "trials": 1, "srate": 250.0} | fields
    savemat(folder / "a.set", {"EEG": fields}, appendmat=False)
    return folder / "a.set"


def cut_eeglab(folder):
    return save_eeglab(folder, event={"type": "boundary", "latency": 1500.5, "duration": 99.0})


def epoched_eeglab(folder):
    return save_eeglab(folder, data=STEPPED.reshape(3, 1500, 2, order="F"), pnts=1500, trials=2)


def paused_brainvision(folder, markers=("New Segment,,1501,1,0",)):
    STEPPED.T.astype("<f4").tofile(folder / "a.eeg")
    (folder / "a.vhdr").write_text(
        "[Common Infos]\nDataFile=a.eeg\nMarkerFile=a.vmrk\nNumberOfChannels=3\n"
        "SamplingInterval=4000\n[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n"
        "[Channel Infos]\nCh1=A\nCh2=B\nCh3=C\n"
    )
    lines = (f"Mk{i}={marker}\n" for i, marker in enumerate(markers, 1))
    (folder / "a.vmrk").write_text("[Marker Infos]\n" + "".join(lines))
    return folder / "a.vhdr"


def discontinuous_edf(folder):
    notes = [edfio.EdfAnnotation(0, None, "Start")]
    content = edfio.Edf(electrodes(values=STEPPED), annotations=notes).to_bytes()
    for second in range(11, 5, -1):
        old, new = (b"+%d\x14\x14\0\0" % time for time in (second, second + 50))
        content = content.replace(old, new[: len(old)])
    (folder / "a.edf").write_bytes(content.replace(b"EDF+C", b"EDF+D"))
    return folder / "a.edf"


@pytest.mark.parametrize(
    "save", [cut_eeglab, epoched_eeglab, paused_brainvision, discontinuous_edf]
)
def test_filters_do_not_ring_at_a_discontinuity_even_after_saving(tmp_path, save):
    data = bss_gui.load(save(tmp_path))
    write_recording(data, tmp_path / "copy.edf")
    for each in data, bss_gui.load(tmp_path / "copy.edf"):
        filtered = bss_gui.separate(each, "mcca", high_pass=1).prepared.values
        assert np.abs(filtered).max() < 1.5 * np.abs(WAVES).max()


def test_brainvision_markers_keep_their_type(tmp_path):
    path = paused_brainvision(tmp_path, ["Stimulus,S  7,300,1,0", "Response,S  7,400,1,0"])
    saved = edfio.read_edf(clean(path, tmp_path / "out.edf"))
    assert [note.text for note in saved.annotations] == ["Stimulus/S  7", "Response/S  7"]


@pytest.mark.parametrize(
    "text",
    [
        "onset\tduration\ttrial_type\tvalue\n1.5\tn/a\tn/a\t11\n2\t0.25\tgo\t12\nn/a\t0\tlost\t3\n",
        "Events of run 1\r\nValue;Onset;Duration\r\n\r\n11;1,5;\r\ngo;2;0,25\r\n",
    ],
)
def test_an_events_table(tmp_path, text):
    (path := tmp_path / "a_events.tsv").write_bytes(text.encode("utf-8-sig"))
    assert read_events(path) == (Event(1.5, 0, "11"), Event(2, 0.25, "go"))
    path.write_text(text.replace("25", "2S"), newline="")
    with pytest.raises(BssError, match=r"Line [35] .*2S"):
        read_events(path)
