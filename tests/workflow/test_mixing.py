import imageio.v3 as iio
import numpy as np
import pytest
import soundfile

from bss_gui import BssError, separate
from bss_gui.methods.scoring import correlations
from bss_gui.workflow.mixing.experiment import mix, score
from bss_gui.workflow.mixing.sources import PICTURES, SOUNDS


def weights_and_residual(data):
    truth, mixtures = (each.reshape(len(each), -1).T for each in (data.truth, data.values))
    weights = np.linalg.lstsq(truth, mixtures)[0]
    return weights.T, np.abs(truth @ weights - mixtures).max()


def test_the_default_pictures_are_separated_and_scored():
    data = mix()
    assert score(separate(data)) > 0.99
    assert correlations(data.truth, data.values).max(1).mean() < 0.95


@pytest.mark.parametrize("names", [list(PICTURES), SOUNDS])
def test_linear_mixtures_have_positive_weights_that_sum_to_one(names):
    weights, residual = weights_and_residual(mix(names, n_mixtures=7))
    assert weights.shape == (7, len(names))
    assert weights.min() > 0 and residual < 1e-5
    assert weights.sum(1) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("snr_db", [0, 25])
def test_each_mixture_has_the_requested_noise(snr_db):
    clean, noisy = (mix(SOUNDS[:3], snr_db=level).values for level in (None, snr_db))
    measured = 10 * np.log10((clean**2).mean(1) / (noisy - clean).var(1))
    assert measured == pytest.approx(snr_db, abs=0.2)


def test_noisy_pictures_stay_non_negative_and_the_seed_decides_the_data():
    first, again, other = (mix(snr_db=5, seed=seed).values for seed in (1, 1, 2))
    assert first.min() == 0
    assert np.array_equal(first, again) and not np.allclose(first, other)


@pytest.mark.parametrize("nonlinearity", ["saturation", "product", "spiral"])
def test_kernel_mcca_undoes_each_nonlinearity_better_than_linear_mcca(nonlinearity):
    data = mix(["melody", "siren"], nonlinearity=nonlinearity)
    assert weights_and_residual(data)[1] > 0.05
    assert score(separate(data, "kernel-mcca")) > max(score(separate(data, "mcca")), 0.95)


def test_a_linear_separation_of_a_spiral_is_reported_as_dependent():
    result = separate(mix(["melody", "siren"], nonlinearity="spiral"), "mcca")
    assert score(result) < 0.5
    assert "Independence" in [check.topic for check in result.checks if check.level == "warning"]


def test_the_scale_of_a_source_does_not_matter(rng):
    sources = rng.random((2, 20, 30))
    assert mix([sources[0] * 1000, sources[1]]).values == pytest.approx(mix(sources).values, 1e-4)


def test_pictures_of_different_sizes_are_scaled_without_distortion(tmp_path, rng):
    disc = 255 * (np.hypot(*np.mgrid[-60:60, -100:100]) < 40)
    iio.imwrite(tmp_path / "disc.png", disc.astype(np.uint8))
    iio.imwrite(tmp_path / "colour.png", rng.integers(0, 255, (60, 60, 3), np.uint8))
    truth = mix([tmp_path / "disc.png", str(tmp_path / "colour.png")]).truth
    assert truth.shape == (2, 60, 60)
    assert [truth[0, 30].sum(), truth[0, :, 30].sum()] == pytest.approx([40, 40], abs=1.5)


def test_sounds_keep_their_pitch_at_the_lowest_rate(tmp_path):
    for rate, hertz, seconds in ((44100, 440, 2), (8000, 100, 1)):
        tone = 0.5 * np.sin(2 * np.pi * hertz * np.arange(rate * seconds) / rate)
        soundfile.write(tmp_path / f"{hertz}.wav", np.column_stack([tone, tone]), rate)
    data = mix([tmp_path / "440.wav", tmp_path / "100.wav"])
    assert (data.sample_rate, data.grid) == (8000, (8000,))
    assert np.abs(np.fft.rfft(data.truth)).argmax(1).tolist() == [440, 100]


@pytest.mark.parametrize(
    "sources, options, message",
    [
        ("cat", {}, "at least two"),
        (["cat", "siren"], {}, "cannot be mixed together"),
        (["cat", "dog"], {}, "no file or built-in source 'dog'"),
        (["cat", np.ones((9, 9))], {}, "constant"),
        (["cat", np.full((9, 9), np.nan)], {}, "missing values"),
        (["cat", np.ones((9, 9, 3))], {}, "must be shaped"),
        (SOUNDS, {"nonlinearity": "spiral"}, "exactly two"),
        (SOUNDS, {"n_mixtures": 1}, "n_mixtures"),
    ],
)
def test_bad_input_is_refused_with_its_cause(sources, options, message):
    with pytest.raises(BssError, match=message):
        mix(sources, **options)


def test_scoring_needs_true_sources_on_the_grid():
    data = mix(["melody", "siren"])
    result = separate(data.values, "mcca")
    assert score(result, data.truth) > 0.99
    with pytest.raises(BssError, match="not known"):
        score(result)
    with pytest.raises(BssError, match="must each be shaped"):
        score(result, data.truth[:, :100])


def test_sources_may_be_lists():
    assert mix([[0, 1, 2, 3], [1, 0, 1, 0]]).values.shape == (2, 4)
