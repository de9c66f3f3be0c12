import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from bss_gui import example, separate
from bss_gui.core.errors import Cancelled
from bss_gui.methods.registry import METHODS
from bss_gui.methods.scoring import correlations
from tests.methods.mcca import mixes
from tests.methods.mcca.mixes import linear, resonators, saturated, score, textures, topics

TONES = np.sin(np.pi * np.outer([0.05, 0.021], np.arange(2000)) + 1)
EXPONENTIAL = np.array([np.exp(TONES[0]) - np.exp(TONES[1]), np.exp(-TONES).sum(0)])


@pytest.mark.parametrize("mix", [saturated, mixes.bent, mixes.twisted])
def test_nonlinear_mixing_is_undone(rng, mix):
    sources = resonators(rng)
    result = separate(mix(sources), "kernel-mcca")
    assert score(sources, result) > 0.96
    assert score(sources, separate(mix(sources), "mcca")) < 0.94
    assert result.mixing is None
    assert not topics(result, "warning")


@pytest.mark.parametrize("frequencies", [(0.05, 0.021), (0.019, 0.045), (0.068, 0.037)])
def test_tones_wound_into_a_spiral_are_unwound(frequencies):
    tones = np.sin(np.pi * np.outer(frequencies, np.arange(2000)) + 1)
    assert score(tones, separate(mixes.twisted(tones), "kernel-mcca")) > 0.98


def test_the_fine_kernel_is_spared_when_another_model_has_succeeded(rng):
    result = separate(saturated(resonators(rng)), "kernel-mcca")
    assert "slow-fine" not in [candidate.key for candidate in result.fit.candidates]


@pytest.mark.parametrize("n", [3, 4])
def test_more_sources_pass_through_saturating_sensors(rng, n):
    sources = resonators(rng, n, 4000)
    result = separate(saturated(sources), "kernel-mcca")
    assert len(result.sources) == n
    assert score(sources, result) > 0.97


def test_the_bends_of_spare_channels_are_not_counted_as_sources(rng):
    mixtures = saturated(resonators(rng), 5)
    assert len(separate(mixtures, "mcca").sources) > 2
    assert len(separate(mixtures, "kernel-mcca").sources) == 2


@pytest.mark.parametrize("length, noise", [(500, 0.03), (6000, 0), (6000, 0.3)])
@pytest.mark.parametrize("seed", range(3))
def test_linear_mixtures_lose_nothing(length, noise, seed):
    rng = np.random.default_rng(seed)
    sources = resonators(rng, 2, length)
    mixtures = rng.normal(linear(sources), noise)
    result = separate(mixtures, "kernel-mcca")
    assert score(sources, result) > score(sources, separate(mixtures, "mcca")) - 0.01
    assert result.mixing is not None


def test_refinement_separates_like_spectra_by_their_loudness(rng):
    loudness = np.exp(np.sin(np.outer([0.004, 0.0063], np.arange(8000))) * 2)
    sources = loudness * rng.standard_normal((2, 8000))
    result = separate(linear(sources), "kernel-mcca")
    assert score(sources, result) > 0.995
    assert not topics(result, "warning")


@pytest.mark.parametrize("basis", ["farthest", "kmeans", "kpca"])
@pytest.mark.parametrize("kernel", ["gaussian", "polynomial"])
def test_the_published_method_runs_with_each_kernel_and_basis(kernel, basis):
    result = separate(EXPONENTIAL, "kernel-mcca", variant="paper", kernel=kernel, basis=basis)
    assert [candidate.name for candidate in result.fit.candidates] == ["Kernel MCCA"]
    assert score(TONES, result) > 0.99


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_published_method_picks_the_best_components_of_a_spiral(seed):
    data = example("spiral", seed)
    result = separate(data, "kernel-mcca", variant="paper")
    best = correlations(data.truth, result.fit.components.model.apply(data.values)).max(1).mean()
    assert best > 0.85
    assert score(data.truth, result) > best - 0.01


def test_a_linear_result_is_named_and_described_as_linear(rng):
    method = METHODS["kernel-mcca"]
    kept = separate(linear(resonators(rng)), "kernel-mcca").fit
    assert method.label_for(kept) == "Kernel MCCA (linear result)"
    assert "The result is linear" in method.description_for(kept)
    nonlinear = separate(EXPONENTIAL, "kernel-mcca").fit
    assert "linear" not in method.label_for(nonlinear) + method.description_for(nonlinear)


def test_dimension_and_width_shape_the_kernel_space():
    def spectrum(width):
        settings = {"variant": "paper", "dimension": 12, "kernel_width": width}
        return separate(EXPONENTIAL, "kernel-mcca", **settings).fit.components.feature_spectrum

    narrow, wide = spectrum(0.5), spectrum(3)
    assert len(narrow) == len(wide) == 12
    assert narrow[-1] > 10 * wide[-1]


def test_the_picked_components_are_the_published_methods_sources():
    result = separate(EXPONENTIAL, "kernel-mcca", variant="paper")
    components = result.fit.components
    picked = components.model.apply(EXPONENTIAL)[list(components.selected)]
    assert correlations(picked, result.sources).max(1) == pytest.approx(1, abs=1e-4)
    assert (np.diff(components.autocorrelations) <= 0).all()


@pytest.mark.parametrize("grid", [(90, 80), (6, 44, 44)])
def test_images_and_volumes_are_fitted_inside_the_mask(rng, grid):
    sources = textures(rng, grid)
    rows, columns = np.indices(grid)[-2:]
    mask = np.hypot(rows / grid[-2] - 0.5, columns / grid[-1] - 0.5) < 0.48
    mixtures = np.where(mask, saturated(sources), 50 * rng.standard_normal(sources.shape))
    result = separate(mixtures, "kernel-mcca", mask=mask)
    assert score(sources, result, mask) > 0.97
    assert not result.sources[:, ~mask].any()


def test_every_candidate_follows_the_rule_of_scale_sign_and_order(rng):
    mixtures = mixes.bent(resonators(rng, 2, 4096))
    for candidate in separate(mixtures, "kernel-mcca").fit.candidates:
        sources = candidate.model.apply(mixtures)
        assert sources.mean(1) == pytest.approx(0, abs=1e-3)
        assert sources.std(1) == pytest.approx(1, abs=1e-3)
        table = np.corrcoef(sources, mixtures)[:2, 2:]
        assert (table.max(1) > -table.min(1)).all()
        assert (table[0] ** 2).sum() >= (table[1] ** 2).sum() - 1e-6


def test_a_seed_repeats_and_units_and_channel_order_hardly_matter(rng):
    mixtures = saturated(resonators(rng))
    first = separate(mixtures, "kernel-mcca").sources
    assert np.array_equal(separate(mixtures, "kernel-mcca").sources, first)
    changed = separate((mixtures * [[1e-9], [1e6]] + 4)[::-1], "kernel-mcca").sources
    assert ((first * changed).mean(1) > 0.995).all()


def test_many_sources_get_linear_models_and_are_told_so(rng):
    result = separate(rng.standard_normal((7, 3000)).cumsum(1), "kernel-mcca")
    assert all(candidate.model.mixing is not None for candidate in result.fit.candidates)
    assert any("up to 6 sources" in check.finding for check in result.checks)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "mixtures",
    [
        np.eye(2, 600, 100).cumsum(1) + 1,
        np.arange(600) % [[2], [3]],
        np.arange(600.0) ** [[1], [2]],
        EXPONENTIAL[:1],
        0.5 + EXPONENTIAL.mean(1, keepdims=True) < EXPONENTIAL,
        np.where(np.arange(2000) % 9, EXPONENTIAL, np.inf),
        EXPONENTIAL.reshape(2, 500, 2, 2),
    ],
)
def test_odd_data_gives_finite_sources(mixtures):
    assert np.isfinite(separate(mixtures, "kernel-mcca").sources).all()


def test_a_given_model_carries_over_to_a_recording_with_gaps(rng):
    model = separate(saturated(resonators(rng)), "kernel-mcca").fit.model
    sources = resonators(rng)
    mixtures = saturated(sources)
    mixtures[0, 5] = np.nan
    result = separate(mixtures, "kernel-mcca", model=model)
    assert result.fit.model is model
    assert score(sources, result) > 0.97
    assert "Missing values" in topics(result)


def test_a_model_goes_on_rising_beyond_the_fitted_range(rng):
    mixtures = mixes.bent(resonators(rng))
    model = separate(mixtures, "kernel-mcca").fit.model
    beyond = np.abs(model.apply(np.array([[10.0, 20.0], [10.0, 20.0]])))
    assert model.lookup_tables is not None
    assert (beyond[:, 1] > beyond[:, 0]).any()
    assert not np.allclose(
        replace(model, lookup_tables=None).apply(mixtures), model.apply(mixtures)
    )


def test_progress_rises_and_can_cancel(rng):
    mixtures, shares = saturated(resonators(rng)), []
    separate(mixtures, "kernel-mcca", progress=lambda share, _: shares.append(share))
    assert np.diff(shares).min() > -1e-9

    def cancel(_, step):
        if step == "Refining the sources":
            raise Cancelled

    with pytest.raises(Cancelled):
        separate(mixtures, "kernel-mcca", progress=cancel)


def test_a_million_samples_take_under_100_mb(rng):
    sources = resonators(rng, 2, 1_000_000)
    mixtures = mixes.bent(sources)
    tracemalloc.start()
    result = separate(mixtures, "kernel-mcca")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak - result.sources.nbytes < 100e6
    assert score(sources, result) > 0.97
