import numpy as np
import pytest
from scipy import ndimage

from bss_gui import Dataset
from bss_gui.core.axis import ChannelAxis
from bss_gui.methods.joint.profile import profile_of
from bss_gui.methods.joint.screening import need_equalising, screen_subjects
from tests.workflow.batch.subjects import USUAL_TIMES, curves_at, tissues


def profile(rng, times=USUAL_TIMES, absent=None, lesion=False, noise=0.008, spoil=lambda v: v):
    maps = tissues(rng, rng.integers(24, 32))[:, 0]
    if absent is not None:
        maps[absent] = 0
    values = np.tensordot(curves_at(times), maps, 1)
    if lesion:
        values[:, 5:10, 10:15] = 0.3 + np.exp(-(((times[:, None, None] - 120) / 30) ** 2))
    values = rng.uniform(1, 100) * spoil(abs(values + noise * rng.standard_normal(values.shape)))
    axis = ChannelAxis("time", tuple(times[: len(values)]))
    return profile_of(Dataset(values, axis=axis), maps.sum(0) > 0.5)


def flagged(profiles):
    return [i for i, reason in enumerate(screen_subjects(profiles).reasons) if reason]


def jolted(values):
    shifts = np.random.default_rng(0).normal(0, 2.5, (len(values), 2))
    return np.array([ndimage.shift(*pair, order=1) for pair in zip(values, shifts, strict=True)])


@pytest.mark.parametrize(
    "fault",
    [
        {"spoil": lambda values: values[::-1]},
        {"spoil": lambda values: np.roll(values, 5, 0)},
        {"spoil": lambda values: values * (np.arange(20) != 7)[:, None, None]},
        {"spoil": lambda values: values[:8]},
        {"spoil": lambda values: np.random.default_rng(0).random(values.shape)},
        {"spoil": jolted},
        {"noise": 0.08},
        {"times": USUAL_TIMES * 1000},
    ],
)
@pytest.mark.parametrize(("sound", "spoilt"), [(2, 1), (8, 2)])
def test_spoilt_subjects_are_found_even_if_spoilt_alike(rng, fault, sound, spoilt):
    profiles = [profile(rng, **fault) for _ in range(spoilt)] + [profile(rng) for _ in range(sound)]
    assert flagged(profiles) == list(range(spoilt))


def test_other_times_and_a_missing_tissue_make_no_outlier(rng):
    steps = rng.uniform(8, 15, 9)
    profiles = [profile(rng, np.arange(0, 200 + 4 * steps[i], steps[i]), i % 3) for i in range(9)]
    found = screen_subjects(profiles)
    assert not any(found.reasons)
    times = np.array(profiles[found.typical].channels.axis.values)
    shortest = min(max(one.channels.axis.values) for one in profiles)
    assert found.shared == np.flatnonzero(times <= shortest + 0.2).tolist()


@pytest.mark.parametrize(("patients", "count"), [(1, 4), (8, 25), (1, 25)])
def test_a_lesion_makes_no_outlier_however_rare(rng, patients, count):
    assert not flagged([profile(rng, lesion=i < patients) for i in range(count)])


def test_swapped_contrasts_are_named(rng):
    contrasts = np.array([[3, 11, 16], [20, 10, 7], [8, 17, 4], [1, 14, 5]])

    def head(order):
        maps = tissues(rng, 28)[:, 0]
        values = np.tensordot(contrasts[order], maps, 1) + rng.normal(0, 0.1, (4, 28, 32))
        return profile_of(Dataset(values), maps.sum(0) > 0.5)

    *sound, swapped = screen_subjects([*map(head, [[0, 1, 2, 3]] * 3), head([0, 1, 3, 2])]).reasons
    assert not any(sound) and "channels 3 and 4 seem to be swapped" in swapped


def test_a_noisy_subject_is_called_noisy(rng):
    profiles = [profile(rng, noise=0.08), *(profile(rng) for _ in range(3))]
    assert "far noisier" in screen_subjects(profiles).reasons[0]


def test_only_gains_that_differ_by_channel_call_for_equalising(rng):
    contrasts = np.array([[3, 11, 16], [20, 10, 7], [8, 17, 4], [1, 14, 5], [9, 2, 6]])

    def is_needed(spread, is_known=True):
        gains = np.exp(rng.normal(0, spread, (4, 5)))
        profiles = []
        for factors in gains:
            maps = tissues(rng, 28)[:, 0]
            values = rng.normal(np.tensordot(contrasts * factors[:, None], maps, 1), 0.1)
            profiles.append(profile_of(Dataset(values), maps.sum(0) > 0.5))
        return need_equalising(profiles, 1 / gains if is_known else gains**-0.15)

    assert is_needed(0.4)
    assert not is_needed(0.01) and not is_needed(0.4, is_known=False)
