"""The limits that decide MCCA's number of sources, its cleaning and its warnings."""

import numpy as np
import pytest
from scipy import linalg, ndimage, signal

from bss_gui import Dataset, separate
from bss_gui.methods.mcca.count import count_above_noise, count_reproducible
from bss_gui.methods.mcca.training_data import draw_training_data
from bss_gui.methods.method import Problem
from tests.methods.mcca.mixes import linear, resonators, saturated, score, topics

LENGTH = 12_000


def training_data(values):
    return draw_training_data(Problem(Dataset(values)), None, np.random.default_rng(0))


def count(values):
    return count_above_noise(training_data(values).cleaned)


def smooth_noise(rng, channels):
    noise = signal.lfilter([1], [1, -0.7], rng.normal(size=(channels, LENGTH)))
    return noise / noise.std()


def test_a_faint_source_in_the_noise_floor_is_kept_if_it_is_spiky(rng):
    noisy = linear(resonators(rng, 2, LENGTH), 8) + 0.01 * smooth_noise(rng, 8)
    beats = ndimage.gaussian_filter1d((np.arange(LENGTH) % 200 == 0) * 1.0, 1)
    direction = rng.normal(size=(8, 1))
    assert count(noisy) == 2
    assert count(noisy + 0.008 * direction * beats / beats.std()) > 2


def test_a_component_at_the_level_of_rounding_is_no_source(rng):
    mixtures = linear(resonators(rng, 3, LENGTH), 4)
    assert count(mixtures + 1e-4 * smooth_noise(rng, 4)) == 3


def test_a_strong_white_component_is_a_source_and_a_weak_one_is_not(rng):
    sources = np.vstack([resonators(rng, 2, LENGTH), rng.normal(size=LENGTH)])
    mixing = np.array([[1, 1, 1], [1, -1, 1], [1, 0, -2]])
    assert count(mixing * [1, 0.8, 0.3] @ sources) == 3
    assert count(mixing * [1, 0.8, 0.02] @ sources) == 2


def test_the_faint_structure_of_a_scan_gives_no_sources(rng):
    widths = [1, 2, 4, *np.linspace(1, 3, 17)]
    fields = np.array([ndimage.gaussian_filter(rng.normal(size=(128, 128)), w) for w in widths])
    fields /= fields.std((1, 2), keepdims=True)
    sizes = np.r_[1, 0.8, 0.6, np.geomspace(0.2, 0.01, 17)]
    mixing = np.linalg.qr(rng.normal(size=(20, 20)))[0] * sizes
    result = separate(np.tensordot(mixing, fields, 1) + 10, "mcca", correct_motion=False)
    assert 3 <= len(result.sources) <= 6


def test_an_event_that_recurs_is_a_source_and_not_a_burst(rng):
    sources = resonators(rng, 3, 4 * LENGTH)
    is_active = np.arange(4 * LENGTH) % 2560 < 100
    sources[2] = 10 * is_active * rng.normal(size=4 * LENGTH) + 0.1 * sources[2]
    assert not training_data(linear(sources)).burst_starts


def test_a_recurring_event_in_every_direction_is_a_burst(rng):
    mixtures = linear(resonators(rng, 3, 4 * LENGTH))
    is_active = np.arange(4 * LENGTH) % 5120 < 100
    mixtures += 20 * is_active * rng.normal(size=mixtures.shape)
    assert len(training_data(mixtures).burst_starts) == 10


@pytest.mark.parametrize(("size", "is_gross"), [(15, False), (500, True)])
def test_a_smooth_step_on_one_electrode_is_a_burst(rng, size, is_gross):
    mixtures = linear(resonators(rng, 3, LENGTH))
    mixtures[1, 1050:1200] += size * np.sin(np.arange(150) / 4)
    training = training_data(mixtures)
    assert len(training.burst_starts) == 1
    assert (np.abs(training.raw.blocks.values).max() < 10) == is_gross


def test_a_high_pass_is_not_suggested_for_a_slow_recording(rng):
    drift = 8 * np.sin(np.outer([0.31, 0.53, 0.87], np.arange(LENGTH) / 250) + 1)
    result = separate(Dataset(linear(resonators(rng, 3, LENGTH)) + drift, sample_rate=2), "mcca")
    assert next(check for check in result.checks if check.topic == "Drift").remedy == {}


def test_a_short_recording_is_not_called_dependent_by_chance(rng):
    assert "Independence" not in topics(separate(linear(resonators(rng, 2, 400)), "mcca"))


def test_a_nonlinear_model_of_few_samples_is_warned_of(rng):
    result = separate(saturated(resonators(rng, 2, 1500)), "kernel-mcca", variant="paper")
    assert "Samples" in topics(result, "warning")


def test_a_nonlinear_result_is_not_told_to_try_kernel_mcca(rng):
    phase = (np.arange(6000) % 97 - 48) / 6
    parts_of_a_beat = np.exp(-(phase**2)) * np.array([np.ones(6000), phase])
    mixtures = rng.normal(linear(parts_of_a_beat), 0.01)
    result = separate(mixtures, "kernel-mcca", variant="paper", n_sources=2)
    advice = next(check.advice for check in result.checks if check.topic == "Independence")
    assert "kernel MCCA" not in advice


def test_the_rank_is_not_reported_as_the_number_of_channels(rng):
    result = separate(linear(resonators(rng, 3), 5), "mcca", n_sources=2)
    finding = next(check.finding for check in result.checks if check.topic == "Number of sources")
    assert "3 channels" not in finding


def test_similar_sources_among_many_are_called_usual(rng):
    twins = [resonators(rng, 1, LENGTH)[0] for _ in range(4)]
    tones = np.sin(np.outer([0.3, 0.7, 1.1, 1.9], np.arange(LENGTH)))
    result = separate(rng.normal(size=(8, 8)) @ np.vstack([twins, tones]), "mcca", n_sources=8)
    warnings = [check for check in result.checks if check.level == "warning"]
    assert warnings and all("usual for the background" in check.advice for check in warnings)


def test_a_strong_white_source_is_sorted_last(rng):
    sources = np.vstack([5 * rng.normal(size=6000), resonators(rng)])
    result = separate(linear(sources), "mcca", n_sources=3)
    assert abs(np.corrcoef(sources[0], result.sources[2])[0, 1]) > 0.99


def test_the_published_method_takes_the_most_linear_of_many_components(rng):
    sources = np.sin(np.outer(np.linspace(0.2, 1.5, 7) ** 1.1, np.arange(3000)))
    mixtures = rng.normal(size=(7, 7)) @ sources
    result = separate(mixtures, "kernel-mcca", variant="paper", n_sources=7, dimension=8)
    assert score(sources, result) > 0.8


def test_gaps_in_the_mask_do_not_make_sources_dependent(rng):
    mask = np.arange(LENGTH) % 64 < 40
    result = separate(linear(resonators(rng, 2, LENGTH)), "mcca", fit_mask=mask)
    assert "Independence" not in topics(result)


def test_a_faint_slow_source_in_a_floor_of_white_noise_is_kept(rng):
    sources = resonators(rng, 3, LENGTH) * [[1], [1], [0.02]]
    assert count(rng.normal(linear(sources, 8), 0.02)) > 2


def test_faint_sources_are_not_rounding_error_unless_a_gap_precedes_them():
    sources = np.sin(np.outer(np.linspace(0.05, 0.4, 8), np.arange(LENGTH)))
    assert count(linalg.hadamard(8) * np.geomspace(1, 3e-4, 8) @ sources) == 8


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([1, 0.8, 0.055, 0.05, 0.045, *np.geomspace(0.02, 0.002, 9)], 2),  # Too little variance.
        ([1, 0.8, *np.linspace(0.17, 0.13, 12)], 2),  # No stronger than the median.
    ],
)
def test_reproducible_maps_must_also_stand_out(rng, sizes, expected):
    waves = np.sin(np.linspace(0.1, 1.4, 14)[:, None] * np.arange(96))
    maps = np.array([np.outer(wave, wave) for wave in waves]) * np.reshape(sizes, (-1, 1, 1))
    values = np.tensordot(linalg.hadamard(16)[:, 1:15], maps, 1) + 10
    assert count_reproducible(training_data(values).cleaned, 6) == expected
