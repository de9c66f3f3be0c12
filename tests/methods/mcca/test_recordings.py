import numpy as np
import pytest
from scipy import ndimage, signal

from bss_gui import Dataset, example, separate, without_sources
from bss_gui.methods.mcca import validation
from bss_gui.methods.mcca.method import KernelMcca
from bss_gui.methods.method import Problem
from bss_gui.methods.scoring import correlations
from tests.methods.mcca.mixes import linear, resonators, saturated, score, textures, topics, twisted

LENGTH = 12_000
TIME = np.arange(LENGTH) / 250
FAST = signal.butter(3, 1, "high", fs=250, output="sos")


def worst(sources, result):
    """Above 1 Hz, and after any burst."""
    truth, found = (signal.sosfiltfilt(FAST, rows[:, 3000:]) for rows in (sources, result.sources))
    return correlations(truth, found).max(1).min()


def pulses(period, width):
    return ndimage.gaussian_filter1d((np.arange(LENGTH) % period == 40) * 1.0, width)


@pytest.fixture
def sources(rng):
    return resonators(rng, 3, LENGTH)


@pytest.mark.parametrize("method", ["mcca", "kernel-mcca"])
def test_drift_is_left_out_of_the_fit_and_stays_in_the_sources(rng, sources, method):
    drift = 8 * np.sin(np.outer([0.31, 0.53, 0.87], TIME) + 1)
    mixtures = linear(sources) + drift
    result = separate(Dataset(mixtures, sample_rate=250), method)
    assert worst(sources, result) > 0.98
    assert result.fit.model.rebuild(result.sources) == pytest.approx(mixtures, abs=1e-3)
    assert next(c for c in result.checks if c.topic == "Drift").remedy == {"high_pass": 1}
    assert "parabola" in result.fit.description


@pytest.mark.parametrize("channels, spoilt", [(3, np.s_[:]), (3, 1), (6, np.s_[:2])])
def test_a_burst_is_left_out_and_located(rng, sources, channels, spoilt):
    mixtures = rng.normal(linear(sources, channels), 0.005)
    mixtures[spoilt, 1100:1160] = rng.normal(mixtures[spoilt, 1100:1160], 100)
    result = separate(Dataset(mixtures, sample_rate=250), "mcca")
    assert worst(sources, result) > 0.98
    assert "at 4.1 s" in next(c.finding for c in result.checks if c.topic == "Bursts")


def test_a_slow_source_is_no_drift(rng, sources):
    sources[0] = np.sin(2 * np.pi * 0.2 * TIME)
    result = separate(Dataset(rng.normal(linear(sources), 0.005), sample_rate=250), "mcca")
    assert score(sources, result) > 0.99
    assert not {"Drift", "Bursts"} & topics(result)


def test_a_weak_heartbeat_is_kept_and_comes_before_the_waves(rng, sources):
    beats = pulses(110, 2) / pulses(110, 2).std()
    mixtures = rng.normal(linear(np.vstack([sources, 0.02 * beats]), 6), 0.002)
    result = separate(mixtures, "mcca")
    assert len(result.sources) == 4
    assert correlations(beats[None], result.sources[:1]) > 0.95


def test_a_few_blinks_are_a_source_that_can_be_removed(rng):
    brain = [signal.lfilter([1], [1, -pole], rng.normal(size=LENGTH)) for pole in np.r_[0:0.9:11j]]
    mixtures = rng.normal(size=(12, 11)) @ brain
    blinks = np.outer(np.linspace(1, 0, 12), 8000 * pulses(4000, 12))
    result = separate(Dataset(mixtures + blinks, sample_rate=250))
    assert (without_sources(result, [0]).values - mixtures).std() < 0.1 * blinks.std()


def test_asking_for_the_source_that_an_average_reference_took_is_remarked_on(rng, sources):
    mixtures = linear(np.vstack([sources, rng.normal(size=LENGTH)]))
    mixtures = np.rint(3000 * (mixtures - mixtures.mean(0))).astype(np.int16)
    assert len(separate(mixtures, "mcca").sources) == 3
    (check,) = (
        c for c in separate(mixtures, "mcca", n_sources=4).checks if c.topic == "Number of sources"
    )
    assert (check.level, check.remedy, check.sources) == ("warning", {"n_sources": 3}, (3,))


def test_the_refinement_of_many_sources_does_not_merge_them(rng):
    loudness = np.exp(ndimage.gaussian_filter1d(rng.normal(size=(20, 6000)), 100, axis=1) * 15)
    result = separate(rng.normal(size=(20, 20)) @ rng.normal(0, loudness), "kernel-mcca")
    start, refined = result.fit.candidates
    assert refined.score < 0.8 * start.score
    assert np.linalg.cond(np.corrcoef(refined.model.apply(result.data.values))) < 2


def test_a_refinement_that_makes_its_start_worse_is_dropped(rng, monkeypatch):
    spoilt = np.array([[1, 1], [1, 0.9]]) / 2**0.5
    monkeypatch.setattr("bss_gui.methods.mcca.candidates.refined_rows", lambda *_: spoilt)
    names = [c.name for c in separate(linear(resonators(rng)), "kernel-mcca").fit.candidates]
    assert "Linear MCCA, refined" not in names


def test_a_nonlinear_model_that_fails_on_unseen_samples_is_ruled_out(rng, monkeypatch):
    honest = validation.kernel_refits

    def twice_the_same_source(*arguments, **options):
        return [refit.with_sources([0, 0]) for refit in honest(*arguments, **options)]

    monkeypatch.setattr(validation, "kernel_refits", twice_the_same_source)
    result = separate(saturated(resonators(rng)), "kernel-mcca")
    assert result.mixing is not None
    assert any(
        "not fitted to" in c.rejection_reason and c.is_rejected for c in result.fit.candidates
    )


def test_sources_of_one_spectrum_do_not_repeat_and_others_do(rng):
    twins = np.array([resonators(rng)[0] for _ in range(4)])
    assert not separate(linear(twins), "mcca").repeatability.is_reproducible.all()
    assert separate(linear(resonators(rng, 3)), "mcca").repeatability.is_reproducible.all()


def test_a_scan_is_fitted_without_its_air_and_gets_few_sources(rng):
    maps = np.abs(textures(rng, (64, 64))) + 1
    curves = np.array([np.linspace(1, 0.2, 20), np.linspace(0.2, 1, 20) ** 2]).T
    frames = np.pad(np.tensordot(curves, maps, 1), [(0, 0), (20, 20), (20, 20)])
    noise = ndimage.gaussian_filter(rng.normal(0, 0.03, frames.shape), (0, 0.5, 0.5))
    result = separate(np.abs(frames + noise * np.geomspace(0.3, 3, 20)[:, None, None]), "mcca")
    assert result.fit.foreground[20:-20, 20:-20].all()
    assert result.fit.foreground.mean() < 0.45
    assert len(result.sources) == 2


def test_strong_pictures_are_counted_though_they_repeat_only_roughly():
    assert len(separate(example("pictures"), "mcca").sources) == 3


def test_swelling_sources_in_a_curved_mixing_are_not_taken_for_drift_or_bursts(rng):
    loudness = np.exp(1.2 * np.sin(np.outer([0.0021, 0.0034], np.arange(LENGTH))))
    sources = loudness * resonators(rng, 2, LENGTH)
    assert score(sources, separate(twisted(sources), "kernel-mcca")) > 0.93


def test_every_candidate_is_refitted_when_it_is_picked(rng):
    data = Dataset(saturated(resonators(rng)))
    result = separate(data, "kernel-mcca")
    fits = [KernelMcca().assess(Problem(data), each.model, each) for each in result.fit.candidates]
    assert all(fit.repeatability.check in fit.checks for fit in fits)
    assert fits[result.fit.chosen].repeatability.check.level == "good"


def test_a_picked_candidate_is_refitted_with_the_lags_of_its_fit(rng):
    """The sources differ only at a lag of 100, which the default lags do not reach."""
    filters = (np.r_[1, np.zeros(99), weight] for weight in (0.7, -0.7))
    sources = np.array([signal.lfilter([1], a, rng.normal(size=LENGTH)) for a in filters])
    problem = Problem(Dataset(linear(sources)), {"lags": (100,)}, n_sources=2)
    candidate = KernelMcca().fit(problem).candidates[0]
    fit = KernelMcca().assess(problem, candidate.model, candidate)
    assert fit.repeatability.correlations.min() > 0.995


def test_padding_an_image_does_not_change_its_sources(rng):
    mixtures = linear(textures(rng, (45, 50))) + 20
    padded = separate(np.pad(mixtures, [(0, 0), (3, 9), (5, 2)]), "mcca")
    np.testing.assert_allclose(padded.mixing, separate(mixtures, "mcca").mixing, rtol=1e-5)
