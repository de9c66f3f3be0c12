import numpy as np
import pytest
from scipy.signal import welch

from bss_gui.core.dataset import Dataset
from bss_gui.ui.views.signals.envelope import build_pyramid, envelope
from bss_gui.ui.views.signals.power import power_spectra, segment_length

SPIKE = 1_234_567


@pytest.fixture(scope="module")
def recording():
    stored = np.zeros((2, 3_000_001), np.int16)
    stored[1, SPIKE], stored[1, -1] = 100, -7
    data = Dataset(stored, slopes=np.array([1, -0.5]), intercepts=np.array([0, 3]))
    return data, build_pyramid(stored)


@pytest.mark.parametrize("width", [10, 700, 5000, 200_000, 2_000_000])
@pytest.mark.parametrize("columns", [20, 400])
def test_a_lone_spike_keeps_its_height_and_place_at_every_zoom(recording, width, columns):
    span = range(SPIKE - width // 3, SPIKE + 2 * width // 3)
    x, (y,) = envelope(*recording, [1], span, columns)
    assert (y.min(), y.max()) == (-47, 3)
    assert abs(x[y.argmin()] - SPIKE) <= width / columns
    assert len(x) <= 4 * columns + 4


def test_the_last_sample_is_drawn_and_the_levels_are_small(recording):
    data, levels = recording
    assert envelope(data, levels, [1], range(data.n_samples), 400)[1].max() == 6.5
    assert sum(low.nbytes + high.nbytes for low, high in levels) < 0.01 * data.stored.nbytes


def test_without_levels_a_glance_still_spans_the_recording(recording):
    data, _ = recording
    x, _ = envelope(data, [], [0, 1], range(data.n_samples), 400)
    assert (x[0], x[-1]) == pytest.approx((0, data.n_samples), abs=data.n_samples / 200)


def test_only_a_whole_column_of_gaps_is_a_gap():
    values = np.ones((1, 1000))
    values[0, 5], values[0, 500:600] = np.nan, np.nan
    _, (y,) = envelope(Dataset(values), [], [0], range(1000), 10)
    assert np.flatnonzero(np.isnan(y)).tolist() == [10, 11]


def test_the_power_spectrum_agrees_with_scipy(rng):
    values = np.cumsum(rng.standard_normal((2, 8192)), axis=1)
    length = segment_length(8192)
    _, expected = welch(values, window=np.hanning(length + 2)[1:-1])
    found = power_spectra(Dataset(values))
    np.testing.assert_allclose(found[:, 1:-1], 10 * np.log10(expected[:, 1:-1]), atol=0.01)


@pytest.mark.parametrize("count", [1, 2, 63, 5000])
def test_flat_or_missing_channels_have_no_spectrum(count):
    values = np.array([np.ones(count), np.full(count, np.nan)])
    assert np.isnan(power_spectra(Dataset(values))).all()
