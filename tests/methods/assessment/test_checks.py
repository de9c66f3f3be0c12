import numpy as np
import pytest

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Fit
from bss_gui.methods.assessment.purity import purity_check
from bss_gui.methods.assessment.source_maps import check_maps
from bss_gui.methods.assessment.spectrum import analyse_spectrum, channel_weights
from bss_gui.methods.camns.method import Camns
from bss_gui.methods.maps import solve_maps
from bss_gui.methods.method import Problem
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import draw_samples
from tests.methods.camns.mixtures import bands, blobs, check, mixed, separated


def assess(data, model):
    return Camns().assess(Problem(data), model)


@pytest.mark.parametrize("noise", [0, 0.02, 0.1])
def test_all_checks_are_quiet_when_the_assumptions_hold(rng, noise):
    found, _ = separated(mixed(rng, blobs(rng, 3), noise=noise))
    assert [item for item in found.checks if item.level != "good"] == []


def test_a_missing_source_shows_in_the_residual_and_the_variance(rng):
    found, _ = separated(mixed(rng, blobs(rng, 5), 15), 2)
    assert check(found, "Residual").advice == "Try 5 sources."
    assert check(found, "Variance").level == "warning"


def test_a_source_too_many_is_noticed(rng):
    found, _ = separated(mixed(rng, blobs(rng, 2)), 3)
    assert check(found, "Noise floor").level == "warning"
    assert "only 2 components" in check(found, "Noise floor").finding


def test_a_source_that_never_stands_alone_is_named(rng):
    sources = blobs(rng, 3)
    sources[2] = np.minimum(0.5 * sources[2], sources[:2].sum(0))
    found, _ = separated(mixed(rng, sources, noise=0.01), 3)
    assert check(found, "Pure").level == "warning"
    assert "Source 3" in check(found, "Pure").finding


def test_near_duplicate_signatures_are_named(rng):
    mixing = bands(10, 3)
    mixing[:, 2] = 0.98 * mixing[:, 1] + 0.02 * mixing[:, 2]
    data = Dataset(np.tensordot(mixing, blobs(rng, 3), 1))
    duplicate = check(assess(data, NonNegativeModel(mixing)), "Distinct")
    assert (duplicate.level, duplicate.sources) == ("note", (1, 2))
    assert "Source 2 and Source 3" in duplicate.finding


def test_adopted_signatures_are_kept_and_their_defining_samples_are_pure(rng):
    sources, model = blobs(rng, 3), NonNegativeModel(bands(10, 3))
    found = assess(Dataset(mixed(rng, sources)), model)
    assert found.model is model
    assert found.spectrum[0] == 1 and found.spectrum[2] > 5 * found.spectrum[3]
    for i, positions in enumerate(found.defining_samples):
        amounts = sources.reshape(3, -1)[:, positions]
        assert (amounts[i] > 0.9 * amounts.sum(0)).all()


def test_wrong_signatures_are_noticed(rng):
    found = assess(Dataset(mixed(rng, blobs(rng, 3))), NonNegativeModel(rng.random((10, 3))))
    assert check(found, "Variance").level == "warning"


@pytest.mark.parametrize(("n", "level"), [(3, "good"), (5, "warning")])
def test_repeatability_tells_real_sources_from_made_up_ones(rng, n, level):
    values = mixed(rng, blobs(rng, 3, (40, 40), 2), noise=0.1)
    found, _ = separated(values, n)
    varied = found.repeatability
    assert varied.check.level == level
    assert (varied.low <= found.model.mixing).all() and (found.model.mixing <= varied.high).all()
    assert ((varied.high - varied.low).max() < 0.05) == (level == "good")


def test_a_residual_that_could_not_fail_is_not_passed(rng):
    found, _ = separated(mixed(rng, blobs(rng, 3), 3))
    assert check(found, "Residual").level == "note"
    assert not any(each.topic.startswith("Variance") for each in found.checks)


def test_no_advice_asks_for_more_sources_than_channels(rng):
    found = assess(Dataset(mixed(rng, blobs(rng, 2), 2)), NonNegativeModel([[1, 1], [0.9, 1]]))
    assert check(found, "Variance").level == "warning"
    assert all(each.remedy.get("n_sources", 0) <= 2 for each in found.checks)


def test_dead_pixels_are_counted(rng):
    values = mixed(rng, blobs(rng, 3, level=-3))
    values[:, 5::9, 5::9] = 0
    values[4, 30, 30::10] = 0
    finding = check(separated(values)[0], "Left out").finding
    assert "dead pixels (64)" in finding and "dead in one channel (5)" in finding


def test_much_saturation_is_a_warning(rng):
    values = mixed(rng, blobs(rng, 3))
    found, _ = separated(np.minimum(values, np.quantile(values, 0.6)))
    assert check(found, "Saturation").level == "warning"


def test_a_bias_field_for_each_channel_is_a_warning(rng):
    gradients = np.exp(rng.normal(0, 0.3, (10, 1, 1)) * np.linspace(-1, 1, 72))
    found, _ = separated(mixed(rng, blobs(rng, 3), noise=0.02) * gradients, 3)
    warning = check(found, "Bias field")
    assert (warning.level, warning.remedy) == ("warning", {"correct_bias": True})


def test_a_missing_source_is_not_mistaken_for_a_bias_field():
    topics = bss_gui.separate(bss_gui.example("perfusion"), n_sources=2).verdict.topics
    assert "Variance explained" in topics and "Bias field" not in topics


def test_a_source_that_is_nowhere_absent_is_named(rng):
    sources = blobs(rng, 3)
    sources[0] = blobs(rng, 1, level=-8)[0]
    found, maps = separated(mixed(rng, sources, noise=0.01))
    assert check(found, "Overlap").sources == (0,) and maps[0].mean() == maps.mean((1, 2)).max()


def test_sources_that_are_just_the_channels_are_pointed_out(rng):
    found, _ = separated(blobs(rng, 2) + rng.normal(0, 0.01, (2, 72, 72)))
    assert "one channel alone" in check(found, "Distinct").finding


def test_signatures_that_do_not_enclose_the_data_are_a_warning(rng):
    narrow = bands(10, 3) @ (0.25 + 0.1 * np.eye(3))
    found = assess(Dataset(mixed(rng, blobs(rng, 3), noise=0.01)), NonNegativeModel(narrow))
    assert check(found, "Polytope").level == "warning"


@pytest.mark.parametrize(("purity", "level"), [(0.72, "note"), (0.5, "warning")])
def test_a_fit_may_extrapolate_a_signature_a_little(purity, level):
    purities, is_exempt = np.array([1, purity]), np.zeros(2, bool)
    assert (
        purity_check(purities, is_exempt, "pixels", is_measured=False, is_given=False).level
        == level
    )


def test_strong_noise_is_a_note_that_suggests_denoising(rng):
    found = assess(Dataset(mixed(rng, blobs(rng, 3), noise=0.5)), NonNegativeModel(bands(10, 3)))
    assert (check(found, "Variance").level, check(found, "Variance").remedy) == (
        "note",
        {"denoise": True},
    )


def test_rounding_error_is_no_pattern(rng):
    values = mixed(rng, blobs(rng, 3), noise=0)
    values += 1e-4 * rng.random((10, 1, 1)) * blobs(rng, 1)
    assert not assess(Dataset(values), NonNegativeModel(bands(10, 3))).patterned_residual


@pytest.mark.parametrize(("size", "is_reported"), [(1e-3, False), (0.02, True)])
def test_a_faint_component_is_reported_unless_it_is_negligible(rng, size, is_reported):
    sources = blobs(rng, 3)
    values = mixed(rng, sources[:2], noise=2 * size)
    values += size * 0.6 * (-1.0) ** np.arange(10)[:, None, None] * (sources[2] - sources[2].mean())
    found = assess(Dataset(values), NonNegativeModel(bands(10, 2)))
    assert any(each.topic == "Faint source" for each in found.checks) == is_reported


def test_a_small_bright_lesion_is_not_called_noisy(rng):
    sources = blobs(rng, 3, (100, 100))
    sources[2] = 0
    sources[2, 50:52, 50:53] = 3
    values = np.tensordot(bands(10, 3), sources, 1) + rng.normal(0, 0.1, (10, 100, 100)) + 0.01
    data, model = Dataset(values), NonNegativeModel(bands(10, 3))
    fit = Fit(model=model, summary="", spectrum=np.ones(1))
    assert not check_maps(data, fit, solve_maps(model, data), is_given=False)


def test_scattered_pure_samples_are_not_smoothed_away(rng):
    sources = rng.dirichlet([0.3] * 3, (72, 72)).transpose(2, 0, 1)
    found = assess(Dataset(mixed(rng, sources)), NonNegativeModel(bands(10, 3)))
    for source, positions in zip(sources, found.defining_samples, strict=True):
        assert source.ravel()[positions].min() > 0.9


def test_the_rank_is_the_count_of_noise_free_data_without_pure_samples(rng):
    sources = rng.uniform(0.2, 1, (3, 72, 72))
    analysis = analyse_spectrum(draw_samples(Problem(Dataset(mixed(rng, sources, noise=0)))))
    assert analysis.is_noise_free and analysis.count == 3


@pytest.mark.parametrize(("size", "is_known"), [(0, True), (0.05, False)])
def test_noise_that_buries_a_smooth_source_gives_no_count(rng, size, is_known):
    sources = blobs(rng, 3, (100, 100), 6)
    faint = (-1.0) ** np.arange(10)[:, None, None] * (sources[2] - sources[2].mean())
    values = rng.normal(mixed(rng, sources[:2], noise=0), 0.5) + size * faint / faint.std()
    problem = Problem(Dataset(values), fit_mask=np.ones((100, 100), bool))
    assert analyse_spectrum(draw_samples(problem)).count_is_known == is_known


def test_few_channels_are_taken_for_contrasts_with_arbitrary_gains(rng):
    gains = np.array([1, 30, 0.1, 5])
    samples = draw_samples(Problem(Dataset(mixed(rng, blobs(rng, 3), 4) * gains[:, None, None])))
    weights = channel_weights(samples, analyse_spectrum(samples))
    assert np.ptp(np.linalg.norm(samples.values * weights[:, None], axis=1)) < 1e-6


@pytest.mark.parametrize("is_exact", [False, True])
def test_a_source_split_between_two_maps_is_named(rng, is_exact):
    whole, other = blobs(rng, 2)
    ramp = np.linspace(0, 1, 72)
    maps = np.array([whole * ramp, other, whole * (1 - ramp)])
    model = NonNegativeModel(bands(10, 3))
    fit = Fit(model=model, summary="", spectrum=np.ones(1), patterned_residual=not is_exact)
    checks = check_maps(Dataset(mixed(rng, maps, noise=0)), fit, maps, is_given=False)
    assert [(c.topic, c.sources) for c in checks] == (
        [] if is_exact else [("Shared detail", (0, 2))]
    )


def test_maps_that_barely_touch_are_not_compared(rng):
    maps = np.zeros((2, 72, 72))
    maps[0, :37], maps[1, 36:] = 1, 1
    maps[:, 36] += rng.random(72)
    fit = Fit(
        model=NonNegativeModel(bands(10, 2)),
        summary="",
        spectrum=np.ones(1),
        patterned_residual=True,
    )
    assert not check_maps(Dataset(mixed(rng, maps, noise=0)), fit, maps, is_given=False)


def test_many_small_missing_sources_add_up_to_a_warning(rng):
    sources = blobs(rng, 30, (100, 100), 2)
    mixing = np.eye(30) + 0.05
    found = assess(
        Dataset(np.tensordot(mixing, sources, 1)),
        NonNegativeModel(np.c_[mixing[:, :15].sum(1), mixing[:, 15:].sum(1)]),
    )
    assert check(found, "Variance").level == "warning"
