import numpy as np
import pytest

from bss_gui import Dataset, separate
from bss_gui.methods.default import default_method
from tests.methods.mcca.mixes import linear, resonators

TIME = np.linspace(0, 1, 6000)
PEAKS = np.exp(-(((TIME - np.array([[0.2], [0.5], [0.8]])) / 0.01) ** 2))
MIXING = np.array([[1, 0.2, 0.4], [0.3, 1, 0.1], [0.2, 0.5, 1], [0.6, 0.6, 0.2]])


@pytest.mark.parametrize("rate", [None, 250])
@pytest.mark.parametrize(
    "make",
    [
        lambda rng: MIXING @ PEAKS,
        lambda rng: rng.normal(MIXING @ PEAKS, 0.05),
        lambda rng: MIXING * [[1], [1], [-1], [1]] @ PEAKS,
        lambda rng: MIXING @ rng.dirichlet([0.3] * 3, 6000).T,
        lambda rng: MIXING * [[1], [1], [-1], [1]] @ rng.uniform(size=(3, 6000)),
        lambda rng: -MIXING @ rng.exponential(size=(3, 6000)),
        lambda rng: -MIXING @ PEAKS**0.005,
        lambda rng: MIXING @ PEAKS + 10,
        lambda rng: MIXING * [[1], [1], [-1], [1]] @ (1 + np.sin(TIME * [[300], [790], [1900]])),
        lambda rng: np.zeros((2, 100)),
    ],
)
def test_amounts_stay_with_camns_whatever_their_rate(rng, make, rate):
    assert default_method(Dataset(make(rng), sample_rate=rate)) == "camns"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x,
        lambda x: x + np.array([[300], [-200], [50]]),
        lambda x: x + np.array([[30], [-20], [5]]) * TIME,
        lambda x: x + 500,
        lambda x: x + np.array([[3], [-2], [2]]) * x.std(),
        lambda x: x + np.array([[300], [0], [0]]) * TIME,
        lambda x: np.where(np.arange(6000) == 1000, 1e6, x),
        lambda x: np.where(np.arange(6000) % 50, x, np.nan),
    ],
)
def test_recordings_go_to_mcca_with_any_offset_drift_or_fault(rng, spoil):
    data = Dataset(spoil(linear(resonators(rng, 3))), sample_rate=250)
    assert default_method(data) == "kernel-mcca"


def test_heartbeats_go_to_mcca_though_they_are_mostly_of_one_sign(rng):
    phases = TIME * [[30], [53], [41]] % 1
    beats = np.exp(-(((phases - 0.5) / 0.02) ** 2)) - 0.35 * np.exp(
        -(((phases - 0.56) / 0.02) ** 2)
    )
    data = Dataset(MIXING @ (beats + 0.01 * resonators(rng, 3)), sample_rate=250)
    assert default_method(data) == "kernel-mcca"


def test_voltages_on_a_positive_offset_go_to_mcca(rng):
    data = Dataset(linear(resonators(rng)) + 500, sample_rate=250, channel_units=("uV", "uV"))
    assert default_method(data) == "kernel-mcca"


def test_a_high_pass_makes_any_signal_signed(rng):
    data = Dataset(linear(resonators(rng)) + 500, sample_rate=250)
    assert separate(data, high_pass=0.5).method == "kernel-mcca"


def test_a_short_signed_signal_goes_to_mcca_without_a_sample_rate(rng):
    assert default_method(Dataset(linear(resonators(rng, 2, 200)))) == "kernel-mcca"
    assert default_method(Dataset(linear(resonators(rng, 2, 20)) + 9, sample_rate=9)) == "camns"


def test_frequent_peaks_stay_with_camns_on_any_baseline_or_sign(rng):
    peaks = np.exp(-(((TIME * [[70], [93], [121]] % 1 - 0.5) / 0.1) ** 2))
    for values in (MIXING @ peaks + 10, MIXING * [[1], [1], [-1], [1]] @ peaks):
        assert default_method(Dataset(values, sample_rate=250)) == "camns"


def test_unordered_samples_on_an_offset_stay_with_camns(rng):
    assert default_method(Dataset(MIXING @ rng.random((3, 6000)) + 5, sample_rate=250)) == "camns"


def test_voltages_that_return_to_zero_stay_with_camns():
    pulses = np.maximum(np.sin(TIME * 400), 0) * (1.1 + np.sin(TIME * [[50], [90], [130]]))
    values = MIXING * [[1], [1], [-1], [1]] @ pulses
    assert default_method(Dataset(values, sample_rate=250, channel_units=("V",) * 4)) == "camns"
