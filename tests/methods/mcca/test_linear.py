import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal, stats

from bss_gui import BssError, load, separate
from bss_gui.methods.mcca.diagonalise import joint_diagonaliser
from bss_gui.methods.scoring import correlation_score
from tests.methods.mcca.mixes import linear, resonators, saturated, score, textures, topics


@given(st.integers(2, 9), st.integers(0, 100))
def test_matrices_with_common_axes_are_diagonalised(size, seed):
    rng = np.random.default_rng(seed)
    axes = stats.ortho_group.rvs(size, random_state=rng)
    # Signs alone: the sum of their squares is the identity, and gives no head start.
    diagonals = np.where(np.arange(size) >> np.arange(4)[:, None] & 1, 1.0, -1.0)
    rotation = joint_diagonaliser(axes * diagonals[:, None] @ axes.T, 30)
    assert np.abs(rotation @ axes).max(1) == pytest.approx(1, abs=1e-5)


def test_gaussian_sources_are_separated_and_rebuild_the_mixtures(rng):
    sources = resonators(rng, 3)
    mixtures = linear(sources) + 5
    result = separate(mixtures, "mcca")
    assert score(sources, result) > 0.99
    assert result.mixing @ result.sources == pytest.approx(mixtures - 5, abs=0.05)
    assert not topics(result, "warning")


def test_one_lag_is_the_cca_eigenproblem(rng):
    mixtures = linear(resonators(rng, 3))
    lagged = mixtures[:, 5:] @ mixtures[:, :-5].T
    vectors = linalg.eigh(lagged + lagged.T, mixtures @ mixtures.T)[1]
    assert score(vectors.T @ mixtures, separate(mixtures, "mcca", lags=[5])) > 0.9995


def test_a_long_lag_separates_what_short_ones_cannot(rng):
    noise = rng.standard_normal((2, 20_300))
    sources = noise[:, 300:] + np.array([[0.8], [-0.8]]) * noise[:, :-300]
    assert "Spectra" in topics(separate(linear(sources), "mcca"), "warning")
    result = separate(linear(sources), "mcca", lags=[300])
    assert score(sources, result) > 0.99
    assert not topics(result, "warning")


def test_sources_that_differ_only_across_slices_are_separated(rng):
    noise = rng.standard_normal((2, 13, 30, 30))
    sources = noise[:, 1:] + np.array([1, -1])[:, None, None, None] * noise[:, :-1]
    assert score(sources, separate(linear(sources), "mcca")) > 0.99


@given(st.permutations(range(3)), st.lists(st.integers(-12, 12), min_size=3, max_size=3))
def test_units_and_channel_order_change_nothing(order, exponents):
    mixtures = linear(resonators(np.random.default_rng(0), 3, 2000))
    changed = (10.0 ** np.array(exponents)[:, None] * (mixtures + 3))[order]
    expected = separate(mixtures, "mcca").sources
    assert separate(changed, "mcca").sources == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("n, channels", [(2, 2), (2, 3), (2, 6), (3, 3), (3, 8)])
@pytest.mark.parametrize("noise", [0, 0.03])
def test_the_sources_are_counted(rng, n, channels, noise):
    mixtures = linear(resonators(rng, n), channels)
    assert len(separate(rng.normal(mixtures, noise), "mcca").sources) == n


def test_smooth_noise_is_not_counted(rng):
    noise = signal.lfilter([1], [1, -0.8], rng.standard_normal((8, 6000)))
    assert len(separate(linear(resonators(rng, 3), 8) + 0.01 * noise, "mcca").sources) == 3


def test_one_white_source_is_counted(rng):
    sources = np.array([resonators(rng)[0], resonators(rng)[1], rng.standard_normal(6000)])
    assert score(sources, separate(linear(sources), "mcca")) > 0.99


def test_only_the_range_is_fitted(rng):
    sources = resonators(rng)
    mixtures, first_half = linear(sources), np.arange(6000) < 3000
    mixtures[:, ~first_half] = 3 * resonators(rng, 2, 3000)
    assert score(sources, separate(mixtures, "mcca", fit_mask=first_half), first_half) > 0.99
    assert score(sources, separate(mixtures, "mcca"), first_half) < 0.95


@pytest.mark.parametrize("spare", [0.1, np.nan, "copy"])
def test_a_useless_channel_is_reported_and_harmless(rng, spare):
    sources = resonators(rng)
    mixtures = linear(sources)
    extra = mixtures[0] if spare == "copy" else np.full(6000, spare)
    result = separate(np.vstack([mixtures, extra]), "mcca")
    assert len(result.sources) == 2
    assert score(sources, result) > 0.99
    assert ("Repeated channels" if spare == "copy" else "Constant channels") in topics(result)


def test_gaps_and_spikes_are_reported_and_harmless(rng):
    sources = resonators(rng)
    mixtures = linear(sources)
    mixtures[0, ::50], mixtures[1, 7], mixtures[1, 11::1000] = np.nan, -np.inf, 1e6
    result = separate(mixtures, "mcca")
    assert np.isfinite(result.sources).all()
    assert score(sources, result, (np.abs(mixtures) < 100).all(0)) > 0.99
    assert {"Missing values", "Outliers"} <= topics(result)


def test_a_rare_strong_event_is_a_source_and_no_outlier(rng):
    sources = resonators(rng, 2, 20_000)
    sources[0] *= 1e-3
    sources[0, 5000:5060] += 30 * np.hanning(60)
    result = separate(np.array([sources[0] + 0.01 * sources[1], sources.sum(0)]), "mcca")
    assert score(sources, result) > 0.99
    assert "Outliers" not in topics(result)


def test_an_image_on_a_wide_empty_canvas_is_separated(rng):
    sources = textures(rng, (64, 64))
    canvas = np.pad(linear(sources) + 9, [(0, 0), (0, 192), (0, 192)])
    found = separate(canvas, "mcca").sources[:, :64, :64]
    assert correlation_score(sources, found) > 0.99


def test_broken_assumptions_are_warned_of(rng):
    twins = np.array([resonators(rng)[0], resonators(rng)[0]])
    assert "Spectra" in topics(separate(linear(twins), "mcca"), "warning")
    assert "Independence" in topics(separate(saturated(1.5 * resonators(rng)), "mcca"), "warning")


@pytest.mark.parametrize("method", ["mcca", "kernel-mcca"])
@pytest.mark.parametrize(
    "spoil, settings, message",
    [
        (lambda x: x[:, :255], {}, "at least 256 finite samples"),
        (lambda x: x * np.nan, {}, "constant or missing"),
        (lambda x: x * 0 + 0.1, {}, "constant"),
        (lambda x: x[[0, 1, 0]], {"n_sources": 3}, "at most 2"),
        (lambda x: x.reshape(40, 300), {"n_sources": 20}, "at least 400 samples"),
        (lambda x: x, {"lags": [2000]}, "at most 1,500"),
    ],
)
def test_what_cannot_be_fitted_is_refused(rng, method, spoil, settings, message):
    with pytest.raises(BssError, match=message):
        separate(spoil(linear(resonators(rng))), method, **settings)


@pytest.mark.real_data
@pytest.mark.parametrize("method", ["mcca", "kernel-mcca"])
def test_the_beats_of_mother_and_child_come_apart(real_data, method):
    (path,) = (real_data / "foetal_ecg").iterdir()
    rates = []
    for source in separate(load(path), method).sources:
        power = source**2 - np.mean(source**2)
        echoes = signal.correlate(power, power)[len(power) - 1 :]
        if echoes[75:230].max() > 0.3 * echoes[0]:
            rates.append(60 * 250 / (75 + echoes[75:230].argmax()))
    assert any(abs(rate - 82) < 3 for rate in rates)
    assert any(abs(rate - 134) < 3 for rate in rates)


def test_a_mostly_missing_channel_is_dropped_and_not_its_samples(rng):
    sources = resonators(rng, 2)
    mixtures = linear(sources, 4)
    mixtures[1, rng.random(sources.shape[1]) < 0.9] = np.nan
    result = separate(mixtures, "mcca")
    assert score(sources, result) > 0.99
    assert "Constant channels" in topics(result)


def test_hundreds_of_noisy_channels_are_not_called_repeated(rng):
    sources = resonators(rng, 3, 3000)
    mixtures = rng.standard_normal((300, 3)) @ sources + 0.1 * rng.standard_normal((300, 3000))
    result = separate(mixtures, "mcca")
    assert len(result.sources) == 3 and score(sources, result) > 0.98
    assert "Repeated channels" not in topics(result)
