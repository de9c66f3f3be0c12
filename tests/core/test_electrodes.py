import numpy as np
import pytest
from scipy.io import savemat

import bss_gui
from bss_gui import Dataset
from bss_gui.core.electrodes import montage_of, standard_position

NAMES = ("Fp1", "Fp2", "F7", "Fz", "F8", "T7", "Cz", "T8", "P3", "P4", "Oz")


def degrees_between(first, second):
    return np.degrees(
        np.arccos(np.clip(standard_position(first) @ standard_position(second), -1, 1))
    )


def recording(names, **fields):
    return Dataset(np.zeros((len(names), 10)), channel_names=tuple(names), **fields)


@pytest.mark.parametrize(
    "chain",
    ["Fpz Fz Cz Pz Oz", "T7 C3 Cz C4 T8", "Fp1 F7 T7 P7 O1 O2", "F7 F5 F3 F1 Fz F2", "Pz P4 P8"],
)
def test_neighbours_along_an_arc_are_equally_spaced(chain):
    names = chain.split()
    steps = list(map(degrees_between, names, names[1:]))
    assert steps == pytest.approx([steps[0]] * len(steps))


def test_the_nose_is_in_front_and_odd_numbers_are_on_the_left():
    for name, expected in {"Fpz": (0, 1, 0), "T7": (-1, 0, 0), "Cz": (0, 0, 1)}.items():
        np.testing.assert_allclose(standard_position(name), expected, atol=1e-12)
    np.testing.assert_allclose(standard_position("FC4") * [-1, 1, 1], standard_position("FC3"))


def test_spellings_of_a_name():
    for name in "t7", "T3", "EEG T3-REF", "T7..", "EEG T7-A2":
        np.testing.assert_array_equal(standard_position(name), standard_position("T7"))
    assert [standard_position(name) for name in ("Fp1-F7", "ECG", "E1", "C33")] == [None] * 4


def test_numbered_channels_get_no_positions():
    assert montage_of(recording([f"C{i}" for i in range(1, 9)])) is None
    assert montage_of(recording([f"{bank}{i}" for bank in "ABCDEF" for i in range(1, 33)])) is None
    assert montage_of(recording(["ECG", *NAMES])).channels == list(range(1, 12))


def test_the_map_passes_through_the_values_at_the_electrodes(rng):
    montage, values = montage_of(recording(NAMES)), rng.normal(size=len(NAMES))
    np.testing.assert_allclose(montage.interpolation(montage.points) @ values, values, atol=1e-9)


@pytest.mark.parametrize("nose", ["+X", "+Y"])
def test_digitised_eeglab_positions_are_centred_and_turned(tmp_path, nose):
    directions = np.array([standard_position(name) for name in NAMES])
    stored = 85 * directions + [0, 5, 40]
    stored = stored[:, [1, 0, 2]] * [1, -1, 1] if nose == "+X" else stored
    channels = [(f"E{i}", *position) for i, position in enumerate(stored)]
    fields = {"data": np.ones((11, 50)), "nbchan": 11, "pnts": 50, "srate": 100}
    fields["chanlocs"] = np.array(channels, [(key, "O") for key in ("labels", *"XYZ")])
    savemat(tmp_path / "a.set", {"EEG": fields | {"chaninfo": {"nosedir": nose}}}, appendmat=False)
    montage = montage_of(bss_gui.load(tmp_path / "a.set").with_channels(range(1, 11)))
    np.testing.assert_allclose(montage.directions, directions[1:], atol=1e-9)


@pytest.mark.real_data
@pytest.mark.parametrize("folder", ["eeglab", "brainvision"])
def test_computed_positions_agree_with_those_in_real_files(real_data, folder):
    data = bss_gui.load(real_data / folder)
    stated = montage_of(data)
    assert data.electrodes
    for channel, direction in zip(stated.channels, stated.directions, strict=True):
        if (computed := standard_position(data.channel_names[channel])) is not None:
            assert computed @ direction > np.cos(np.radians(12))


@pytest.mark.parametrize(("system", "front"), [("CapTrak", "0\t0.09\t0"), ("CTF", "0.09\t0\t0")])
def test_bids_electrodes_follow_their_coordinate_system(tmp_path, rng, system, front):
    rows = "".join(f"{a},{b}\n" for a, b in rng.normal(size=(20, 2)))
    (path := tmp_path / "sub-01_task-a_eeg.csv").write_text("E1,E2\n" + rows)
    stem = f"sub-01_space-{system}"
    table = f"name\tx\ty\tz\nE1\t{front}\nE2\tn/a\tn/a\tn/a\n"
    (tmp_path / f"{stem}_electrodes.tsv").write_text(table)
    (tmp_path / f"{stem}_coordsystem.json").write_text(f'{{"EEGCoordinateSystem": "{system}"}}')
    assert bss_gui.load(path).electrodes == {"E1": (0, 0.09, 0)}
