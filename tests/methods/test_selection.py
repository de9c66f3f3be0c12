"""Model selection across counts and algorithms, and split-half reproducibility."""

import imageio.v3 as iio
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from skimage import data as pictures

import bss_gui
from bss_gui import BssError
from bss_gui.core.acquisition import Acquisition, ScanParameters
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.methods.method import Problem
from bss_gui.methods.registry import METHODS
from bss_gui.methods.sampling.samples import draw_samples
from bss_gui.methods.scoring import correlation_score
from bss_gui.workflow.separation import with_candidate
from tests.methods.camns.mixtures import bands, blobs, check, mixed, separated

TIMES = np.linspace(0, 1, 12)


@pytest.fixture(scope="module")
def tissue():
    """Three tissues with a spread of decay rates and no air, so that no count fits exactly."""
    rng = np.random.default_rng(3)
    labels = blobs(rng, 3, (56, 56), 4).argmax(0)
    rates = np.array([0.3, 3, 12])[labels] * np.exp(
        0.2 * blobs(rng, 1, (56, 56), level=-3)[0] - 0.6
    )
    values = np.exp(-TIMES[:, None, None] * rates) + rng.normal(0, 0.002, (12, 56, 56))
    return labels, np.abs(values)


@pytest.fixture(scope="module")
def result(tissue):
    return bss_gui.separate(tissue[1])


def test_tissue_gets_the_reproducible_count(tissue, result):
    assert correlation_score(tissue[0] == np.arange(3)[:, None, None], result.sources) > 0.9
    assert len(result.sources) == 3 and result.repeatability.is_reproducible.all()
    assert [each.topic for each in result.checks if each.level == "warning"] == []
    low, high = result.repeatability.low, result.repeatability.high
    assert (low <= result.mixing).all() and (result.mixing <= high).all() and (low < high).any()


def test_measured_curves_are_not_said_to_be_pure(result):
    assert check(result, "Pure").level == "note" and result.fit.purities is None


def test_another_candidate_can_be_chosen(result):
    candidates = result.fit.candidates
    assert candidates[result.fit.chosen].model is result.fit.model
    assert len({each.name for each in candidates}) == len(candidates)
    assert candidates[0].score > 2 * candidates[result.fit.chosen].score
    other = with_candidate(result, 0)
    assert (len(other.sources), other.fit.summary) == (2, candidates[0].name)
    assert other.repeatability is candidates[0].repeatability
    back = with_candidate(other, result.fit.chosen)
    np.testing.assert_array_equal(back.sources, result.sources)
    assert {each.finding for each in back.checks} <= {each.finding for each in result.checks}


def test_a_border_the_order_of_channels_and_the_scale_change_nothing(tissue, result):
    values = np.pad(1000 * tissue[1][::-1], [(0, 0), (7, 0), (13, 30)])
    other = bss_gui.separate(values, corrections=Corrections())
    np.testing.assert_allclose(other.mixing[::-1], result.mixing, atol=1e-4)


@pytest.mark.parametrize("ending", [".png", ".jpg"])
@pytest.mark.parametrize("channels", [3, 4])
def test_the_artefacts_of_a_saved_picture_are_not_a_source(ending, channels):
    names = "camera", "brick", "clock"
    sources = np.array([getattr(pictures, name)()[:300, :300] for name in names], float)
    mixing = np.array([[6, 3, 1], [2, 6, 2], [2, 2, 6], [4, 1, 5]])[:channels] / 10
    options = {"quality": 95} if ending == ".jpg" else {}
    saved = [
        iio.imread(iio.imwrite("<bytes>", image, extension=ending, **options))
        for image in np.rint(np.tensordot(mixing, sources, 1)).astype("u1")
    ]
    found = bss_gui.separate(np.array(saved))
    assert len(found.sources) == 3
    assert correlation_score(sources, found.sources) > 0.95


@pytest.mark.parametrize("channels", [4, 6])
def test_median_filtered_noise_is_not_a_source(rng, channels):
    sources = blobs(rng, 3, (128, 128), 5)
    counts = rng.poisson(60 * np.tensordot(bands(channels, 3), sources, 1))
    found = bss_gui.separate(ndimage.median_filter(counts.astype(float), (1, 3, 3)))
    assert len(found.sources) == 3


def test_an_exam_has_one_source_for_each_contrast_and_the_surplus_one_is_marked(rng):
    values = np.abs(mixed(rng, blobs(rng, 3), 4, noise=0.02))
    channels = tuple(ScanParameters(echo_time=time) for time in (10, 100, 20, 120))
    exam = Dataset(values, acquisition=Acquisition(channels, is_series=False))
    assert len(bss_gui.separate(values, "camns").sources) == 3
    found = bss_gui.separate(exam, "camns")
    assert len(found.sources) == 4
    assert any(each.level == "warning" and each.sources for each in found.checks)


@pytest.mark.real_data
def test_a_faint_dye_is_found_before_the_noise_of_a_bright_one(real_data):
    scan = np.load(real_data / "scans" / "five_dyes_01.npz")
    axis = ChannelAxis(str(scan["axis_kind"]), tuple(scan["axis_values"]))
    found = bss_gui.separate(Dataset(scan["values"], axis=axis))
    assert len(found.sources) == 5
    assert correlation_score(scan["tissues"], found.sources) > 0.88


def test_leftover_movement_is_named_when_it_takes_a_source(rng):
    curves = np.c_[bands(16, 2), 0.75 + 0.25 * (-1) ** np.arange(16)]
    values = np.tensordot(curves, blobs(rng, 3), 1) + rng.normal(0, 0.02, (16, 72, 72))
    data = Dataset(values, axis=ChannelAxis("time", tuple(range(16))))
    found = bss_gui.separate(data, n_sources=3, correct_motion=False)
    (source,) = check(found, "Oscillating").sources
    np.testing.assert_allclose(found.mixing[:, source], curves[:, 2], atol=0.05)


@pytest.mark.parametrize("method", ["nmf", "ica"])
@pytest.mark.parametrize("n", [None, 6])
def test_second_opinions_say_whether_they_are_reproducible(rng, method, n):
    values = mixed(rng, blobs(rng, 3, (40, 40), 1.5, 0.5), noise=0.1)
    found = bss_gui.separate(values, method, n_sources=n)
    assert len(found.repeatability.correlations) == (n or 3)
    assert found.repeatability.is_reproducible.all() == (n is None)
    assert check(found, "Reproducibility").remedy == ({"n_sources": 5} if n else {})


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(8, 40, 40), (3, 4000)])
def test_pure_noise_gives_no_sources_and_a_reason(rng, method, shape):
    for values in (np.abs(rng.normal(size=shape)), rng.poisson(50, shape)):
        with pytest.raises(BssError, match="pure noise"):
            bss_gui.separate(values, method, n_sources=2)


def test_a_rotation_of_white_sources_is_not_taken_for_noise(rng):
    sources = rng.laplace(size=(2, 5000))
    found = bss_gui.separate(np.array([[1, 1], [1, -1]]) @ sources, "ica", n_sources=2)
    assert correlation_score(sources, found.sources) > 0.99


@pytest.mark.parametrize(("n", "drawn"), [(None, 0), (4, 0), (None, 6)])
def test_a_small_lesion_is_found_however_little_of_it_is_drawn(rng, n, drawn):
    sources = blobs(rng, 3, (8, 160, 160), 2, -1).astype("f4")
    is_drawn = np.zeros(sources.shape[1:])
    plain = Dataset(np.tensordot(bands(24, 3), sources, 1).astype("f4"))
    is_drawn.flat[draw_samples(Problem(plain)).tiles.positions] = 1
    covered = sliding_window_view(is_drawn[3, 20:, 20:], (6, 6)).sum((2, 3))
    row, column = np.argwhere(covered == drawn)[0] + 20
    lesion = np.zeros_like(sources[:1])
    lesion[0, 3, row : row + 6, column : column + 6] = 3
    curves = np.c_[bands(24, 3), 0.3 + np.exp(-((np.arange(24) - 7.0) ** 2))].astype("f4")
    values = np.tensordot(curves, np.concatenate([sources * (lesion == 0), lesion]), 1)
    values += 0.03 * rng.standard_normal(values.shape, "f4")
    found, maps = separated(values, n)
    assert len(maps) == 4 and correlation_score(lesion, maps[3:]) > 0.85
    assert drawn or check(found, "Small region").sources == (3,)
    assert [each.topic for each in found.checks if each.level == "warning"] == []


def test_scattered_odd_voxels_are_no_lesion(rng):
    values = mixed(rng, blobs(rng, 3), 12)
    values[3:6, 2::12, 2::12] += 0.5
    assert "small region" not in separated(values)[0].summary
