import subprocess
import sys

import numpy as np
import pytest

from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from tests.methods.preparation.series import prepared


@pytest.fixture
def scaled(rng):
    """Integers with a slope and an intercept for each slice."""
    stored = rng.integers(50, 900, (4, 3, 6, 5), np.int16)
    return Dataset(stored, slopes=rng.uniform(1, 9, (4, 3)), intercepts=rng.uniform(0, 9, (4, 3)))


def test_defaults_leave_the_data_alone(scaled):
    assert prepared(scaled) == (scaled, ())


def test_channels_are_left_out_with_their_names_and_times(rng):
    data = Dataset(rng.random((4, 9)), axis=ChannelAxis("time", (0, 1, 2, 3)))
    found, _ = prepared(data, leave_out=(3, 1, 3))
    assert np.array_equal(found.values, data.values[[1, 3]])
    assert (found.channel_names, found.axis.values) == (("Channel 2", "Channel 4"), (1, 3))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"leave_out": (5,)}, "from 1 to 4"),
        ({"leave_out": (1, 2, 3)}, "at least 2"),
        ({"baseline_frames": 4}, "leaves none"),
        ({"baseline_frames": 3, "leave_out": (1,)}, "3 are in use"),
        ({"dark_level": 1e6}, "above the signal"),
        ({"correct_motion": True}, "needs two or more images"),
    ],
)
def test_impossible_settings_are_refused(scaled, settings, message):
    with pytest.raises(BssError, match=message):
        prepared(scaled, **settings)


def test_dark_level_and_gains_need_no_copy(scaled):
    found, _ = prepared(scaled, dark_level=40.0, equalise_gains=True)
    assert found.stored is scaled.stored
    gains = (found.values / (scaled.values - 40)).reshape(4, -1)
    np.testing.assert_allclose(gains / gains[:, :1], 1, rtol=1e-5)
    means = found.values.mean((1, 2, 3))
    np.testing.assert_allclose(means, means.mean(), rtol=0.01)


def test_gains_ignore_gaps_hot_pixels_and_empty_channels(rng):
    values = np.outer([1, 50, 0, 0.01], rng.random(5000))
    values[0, :3] = np.nan, np.inf, 1e9
    values[3, 2500:] = np.nan
    found = prepared(values, equalise_gains=True)[0].values
    np.testing.assert_allclose(found[[0, 3], 3:2500] / found[1, 3:2500], 1, rtol=0.03)
    assert not found[2].any()


def test_baseline_is_the_mean_of_the_first_frames_in_use(scaled):
    before = scaled.stored.copy()
    found, _ = prepared(scaled, baseline_frames=2, leave_out=(1,))
    np.testing.assert_allclose(
        found.values, scaled.values[1:] - scaled.values[1:3].mean(0), atol=0.01
    )
    assert np.array_equal(scaled.stored, before)


def test_a_gap_in_one_baseline_frame_does_not_spread():
    values = np.array([[np.nan, np.nan], [2, np.nan], [7, 7]], np.float32)
    found, _ = prepared(values, baseline_frames=2)
    np.testing.assert_array_equal(found.values[1:], [[0, np.nan], [5, np.nan]])
    assert values[2, 0] == 7


def test_gains_do_not_amplify_the_noise_of_baseline_frames(rng):
    values = np.outer([1, 1, 2], 1 + rng.random(999)) + 1e-3 * rng.normal(size=(3, 999))
    found, _ = prepared(values, baseline_frames=2, equalise_gains=True)
    assert found.values[:2].std() < 0.01


def test_the_motion_check_loads_no_scipy():
    code = (
        "import sys, numpy\n"
        "from bss_gui.core.dataset import Dataset\n"
        "from bss_gui.methods.preparation.steps import Preparation, prepare\n"
        "found = prepare(Dataset(numpy.ones((3, 40, 40))), Preparation()).corrections\n"
        "checks = found.checks\n"
        "assert checks and 'scipy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
