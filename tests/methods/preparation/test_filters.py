import numpy as np
import pytest

from bss_gui import BssError, Dataset, separate
from bss_gui.methods.preparation import filters
from bss_gui.methods.preparation.filters import design

TONES = np.sin(2 * np.pi * np.outer([0.1, 10, 50, 100], np.arange(10_000) / 250) + 1)


def filtered(values, high_pass=0, low_pass=0, notches=()):
    data = Dataset(values, sample_rate=250)
    return filters.filtered(data, filters.design(data, high_pass, low_pass, notches)).values


@pytest.mark.parametrize(
    "wanted, kept",
    [
        ({"high_pass": 1}, [0, 1, 1, 1]),
        ({"low_pass": 25}, [1, 1, 0, 0]),
        ({"notches": [50]}, [1, 1, 0, 1]),
        ({"high_pass": 1, "notches": [50, 100]}, [0, 1, 0, 0]),
    ],
)
def test_tones_go_or_stay_without_a_shift(wanted, kept):
    errors = filtered(TONES, **wanted) - np.array(kept)[:, None] * TONES
    assert np.abs(errors[:, 1000:-1000]).max() < 0.01


def test_long_recordings_are_filtered_in_pieces_without_a_seam(monkeypatch):
    whole = filtered(TONES, 1, 40)
    monkeypatch.setattr(filters, "BLOCK_SAMPLES", 999)
    np.testing.assert_allclose(filtered(TONES, 1, 40), whole, atol=1e-9)


def test_gaps_stay_where_they_are_and_dead_channels_stay_dead():
    values = np.array([TONES[1] + 100, np.full(10_000, 7.1), np.full(10_000, np.nan)])
    values[0, 500] = np.inf
    found = filtered(values, high_pass=1)
    assert np.array_equal(np.isfinite(found), np.isfinite(values))
    assert np.nanstd(found[0] - TONES[1]) < 0.05
    assert not found[1].any()


@pytest.mark.parametrize(
    "data, settings, message",
    [
        (Dataset(TONES, sample_rate=250), {"low_pass": 125}, "half the sample rate"),
        (Dataset(TONES, sample_rate=250), {"notch": 300}, "half the sample rate"),
        (Dataset(TONES, sample_rate=250), {"high_pass": 40, "low_pass": 1}, "leave nothing"),
        (Dataset(TONES, sample_rate=250), {"high_pass": 1e-9}, "too low"),
        (Dataset(TONES), {"high_pass": 1}, "needs the sample rate"),
        (Dataset(TONES.reshape(4, 100, 100)), {"notch": 50}, "these are images"),
    ],
)
def test_a_filter_that_cannot_be_is_refused(data, settings, message):
    with pytest.raises(BssError, match=message):
        separate(data, **settings)


def test_a_cut_off_that_rounding_would_ruin_is_refused(rng):
    with pytest.raises(BssError, match="too low for a sample rate"):
        design(Dataset(rng.random((2, 100)), sample_rate=48_000), 0.001, 0, ())
