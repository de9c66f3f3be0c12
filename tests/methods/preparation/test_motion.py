from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

import bss_gui
from benchmarks.volumes import moving_volume, perfusion_volume
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import Cancelled
from bss_gui.methods.preparation.motion import register
from bss_gui.methods.preparation.motion_trial import MotionTrial
from bss_gui.methods.preparation.steps import Preparation, prepare
from tests.methods.preparation.series import (
    breathing,
    data_and_corrections,
    error,
    every_third,
    prepared,
    shifted,
    still,
    turned,
    uptake,
)

pytestmark = pytest.mark.filterwarnings("error")
MOVEMENTS = {
    "nudged": lambda data: shifted(data, every_third(data, (1.2, -0.8))),
    "jumped": lambda data: shifted(data, every_third(data, (-9, 7))),
    "turned": lambda data: turned(data, every_third(data, 4)),
    "breathing": lambda data: breathing(data, every_third(data, 4)),
}


@pytest.fixture(autouse=True)
def nothing_remembered(monkeypatch):
    monkeypatch.setattr("bss_gui.methods.preparation.motion._motions", {})


def verdict(data):
    check = prepared(data, correct_motion=False)[1][0]
    assert check.topic == "Motion"
    return check.level


@pytest.mark.parametrize("name", ["perfusion", "head", "pictures"])
def test_still_examples_pass_the_check_and_are_not_touched(name):
    assert verdict(bss_gui.example(name)) == "good"
    found, (check,) = prepared(still(name), correct_motion=True)
    assert found is still(name)
    assert "unchanged" in check.finding


@pytest.mark.parametrize("seed", range(6))
def test_changing_contrast_and_noise_are_not_motion(seed):
    assert verdict(uptake(seed)) == "good"
    assert verdict(np.random.default_rng(seed).normal(size=(12, 64, 80))) == "good"


@pytest.mark.parametrize("noise", [0.005, 0.02, 0.05])
@pytest.mark.parametrize("seed", range(3))
def test_the_moving_null_line_of_an_inversion_recovery_is_not_motion(seed, noise):
    times = np.array([100, 180, 260, 1100, 1180, 2100, 3100, 4100.0])
    t1 = np.tile(np.geomspace(300, 2000, 96), (96, 1))
    clean = 1 - 2 * np.exp(-times[:, None, None] / t1)
    clean[:, :19] = 0
    real, imaginary = np.random.default_rng(seed).normal(0, noise, (2, *clean.shape))
    data = Dataset(
        np.hypot(clean + real, imaginary), axis=ChannelAxis("inversion_time", tuple(times))
    )
    found, (check,) = prepared(data)
    assert found is data
    assert check.level == "good"


@pytest.mark.real_data
def test_a_shifted_scan_is_corrected_rigidly_although_a_deformation_fits_too(real_data):
    scan = np.load(real_data / "scans" / "molli.npz")
    data = Dataset(scan["values"], axis=ChannelAxis("inversion_time", tuple(scan["axis_values"])))
    moved = shifted(data, np.outer(np.arange(8) >= 4, (0, 3, 2)))
    motion = prepare(moved, Preparation()).corrections.motion
    assert motion.rigid
    assert motion.largest_shift == pytest.approx(13**0.5, abs=0.3)


def test_a_deformation_is_corrected_on_top_of_a_shift():
    truth = uptake()
    moved = shifted(MOVEMENTS["breathing"](truth), every_third(truth, (5, -4)))
    found, (check,) = prepared(moved)
    assert "non-rigid" in check.finding
    assert error(found, truth) < 0.1 * error(moved, truth)


@pytest.mark.parametrize("shape", [(3, 30, 30), (3, 30, 30, 2), (2, 40, 1, 40), (3, 24, 900)])
@pytest.mark.parametrize("fill", [0, 5, np.nan, None])
def test_featureless_images_of_any_shape_are_left_alone(rng, shape, fill):
    values = rng.random(shape) if fill is None else np.full(shape, fill)
    assert verdict(values) == "good"
    assert prepared(values, correct_motion=True)[0].stored is values


def test_signals_get_no_motion_check(rng):
    assert prepared(rng.random((3, 5000)))[1] == ()


@pytest.mark.parametrize("movement", MOVEMENTS)
def test_movement_is_noticed_and_taken_out(movement):
    truth = uptake()
    moved = MOVEMENTS[movement](truth)
    assert verdict(moved) == "warning"
    found, (check,) = prepared(moved)
    assert error(found, truth) < 0.25 * error(moved, truth)
    assert check.level == "note"
    assert ("non-rigid" in check.finding) == (movement == "breathing")


@pytest.mark.parametrize("asked", [None, True])
def test_unlike_images_are_left_alone_even_when_asked(asked):
    stains = [uptake(seed, 1).values[0] for seed in range(3)]
    values = np.array([*stains, np.roll(stains[0], 3, 0)])
    found, (check,) = prepared(values, correct_motion=asked)
    assert found.stored is values
    assert check.level != "warning"


def test_motion_is_sought_once_and_runs_share_the_frames(monkeypatch):
    moved = MOVEMENTS["breathing"](uptake(count=4))
    first, saved = data_and_corrections(prepare(moved, Preparation()))
    assert saved.motion.displacements[0].nbytes < 8000  # Recipes hold them.
    monkeypatch.setattr("bss_gui.methods.preparation.motion.register", pytest.fail)
    assert prepared(moved.stored.copy(), correct_motion=True)[0].stored is first.stored
    monkeypatch.setattr("bss_gui.methods.preparation.motion._motions", {})
    prepare(moved, Preparation(), saved)  # As when a project is opened.
    assert prepared(moved)[0].stored is first.stored


def test_data_changed_in_place_is_registered_afresh():
    truth = uptake(count=4)
    moved = MOVEMENTS["nudged"](truth)
    first, _ = prepared(moved)
    moved.stored[:] = MOVEMENTS["jumped"](truth).stored
    assert error(prepared(moved)[0], first) < 0.1 * error(moved, truth)


def test_a_shift_of_a_few_pixels_between_unlike_contrasts_is_noticed():
    pair = still("head").with_channels([0, -1])
    assert MotionTrial(shifted(pair, [(0, 0, 0), (0, 3, 2)])).suspects_motion
    assert not MotionTrial(pair).suspects_motion


@pytest.mark.parametrize("seed", range(4))
def test_neighbouring_sources_that_mimic_a_shift_are_not_moved(seed):
    rng = np.random.default_rng(seed)
    sources = rng.dirichlet(np.ones(6), (40, 50)).transpose(2, 0, 1).copy()
    sources[:, :6] = np.eye(6)[..., None]
    values = np.tensordot(rng.uniform(0.2, 0.6, (9, 6)) + np.eye(9, 6, -1), sources, 1)
    assert prepared(values)[0].stored is values


def test_a_blank_border_stays_blank():
    values = np.pad(MOVEMENTS["nudged"](uptake(count=4)).values, [(0, 0), (0, 0), (0, 30)])
    found = prepared(values)[0].values
    assert found is not values
    assert not found[..., -26:].any()


def test_slow_drift_is_noticed():
    assert verdict(shifted(uptake(count=40), np.outer(np.linspace(0, 3, 40), [1, 0]))) == "warning"


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_units_gaps_and_hot_pixels_do_not_matter(scale):
    truth = uptake(count=5)
    values = MOVEMENTS["nudged"](truth).values * np.float32(scale)
    values[1, 50, 50], values[4, 3, 3], values[1, 6, 6] = np.nan, np.inf, 1e5 * scale
    assert verdict(values) == "warning"
    found = prepared(values, correct_motion=True)[0].values / scale
    assert 1 <= np.isnan(found[1]).sum() <= 9
    assert np.nanmedian(np.abs(found[1] - truth.values[1])) < 0.03


def test_a_volume_of_unlike_contrasts_is_lined_up_across_slices_too():
    truth = still("head")
    moved = shifted(truth, every_third(truth, (1, 2.5, -2)))
    assert verdict(moved) == "warning"
    found, (check,) = prepared(moved, correct_motion=True)
    inner = replace(truth, stored=truth.values[:, 2:-2])
    before, after = (error(replace(d, stored=d.values[:, 2:-2]), inner) for d in (moved, found))
    assert after < 0.1 * before
    assert found.values.min() >= moved.values.min()
    assert found.affine is truth.affine
    assert " mm" in check.finding


def test_correction_repeats_exactly_and_spares_its_input():
    moved = MOVEMENTS["breathing"](uptake(count=4))
    before = moved.stored.copy()
    first, second = (register(moved, MotionTrial(moved)) for _ in range(2))
    assert np.array_equal(first.displacements, second.displacements)
    prepared(moved, baseline_frames=1)
    assert np.array_equal(moved.stored, before)


def test_correction_reports_rising_progress_and_can_be_cancelled():
    shares = []

    def progress(share, step):
        shares.append(share)
        if share > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        prepared(MOVEMENTS["breathing"](uptake(count=4)), progress, correct_motion=True)
    assert shares == sorted(shares)


@pytest.mark.real_data
@pytest.mark.parametrize(
    "name", ["brain_56_echoes/image-194x110x1x56.nii.gz", "kidney_12_echoes", "three_dyes"]
)
def test_still_scans_pass_the_check(real_data, name):
    assert verdict(bss_gui.load(real_data / name)) == "good"


@pytest.mark.real_data
def test_breathing_kidneys_separate_into_aorta_and_cortex(real_data):
    data = bss_gui.load(real_data / "kidney_dce")
    assert verdict(data) == "warning"
    result = bss_gui.separate(data)
    before, after = (np.diff(d.values[:9], axis=0).std() for d in (data, result.prepared))
    assert after < 0.6 * before
    aorta, cortex = result.sources[:, 0, 10:50, 136:142], result.sources[:, 0, 100:150, 165:195]
    first, second = aorta.mean((1, 2)).argmax(), cortex.mean((1, 2)).argmax()
    assert result.mixing[:, first].argmax() < result.mixing[:, second].argmax()
    before_contrast = result.mixing[:5]  # The bolus reaches the lungs in the sixth frame.
    assert np.abs(np.diff(before_contrast, axis=0)).max() < 0.1


@pytest.mark.real_data
def test_a_clip_in_an_enhancing_lesion_lines_up_before_and_after_the_bolus(real_data):
    frames = prepared(bss_gui.load(real_data / "breast_dce"))[0].values.squeeze()
    around_clip = ndimage.gaussian_filter(frames[:, 102:116, 92:107].astype(float), (0, 1, 1))
    centres = np.array([ndimage.minimum_position(frame) for frame in around_clip])
    assert np.abs(centres[:3] - np.median(centres[8:], axis=0)).max() <= 1


def test_copies_of_one_noisy_slice_are_not_motion():
    assert verdict(Dataset(np.repeat(perfusion_volume((1, 256, 256)), 64, axis=1))) == "good"


def test_one_small_organ_moving_in_a_series_is_corrected():
    still_frames = uptake(count=6).values
    y, x = np.indices(still_frames.shape[1:])
    organ = np.exp(-((y - 50) ** 2 + (x - 60) ** 2) / 400)
    frames = [
        ndimage.map_coordinates(frame, [y + depth * organ, x], mode="nearest")
        for frame, depth in zip(still_frames, [0, 3, 0, 0, -3, 0], strict=True)
    ]
    truth, moved = (
        Dataset(still_frames),
        Dataset(np.array(frames), axis=ChannelAxis("time", tuple(range(6)))),
    )
    assert error(prepared(moved)[0], truth) < 0.6 * error(moved, truth)


def test_a_blank_border_changes_no_corrected_frame():
    moved = MOVEMENTS["breathing"](still("perfusion"))
    rim = [(0, 0)] * (moved.stored.ndim - 2) + [(9, 4), (3, 17)]
    padded, wanted = replace(moved, stored=np.pad(moved.stored, rim), truth=None), Preparation()
    plain, _ = data_and_corrections(prepare(moved, wanted))
    bordered, found = data_and_corrections(prepare(padded, wanted))
    assert found.motion
    np.testing.assert_array_equal(bordered.values, np.pad(plain.values, rim))
    np.testing.assert_array_equal(prepare(padded, wanted, found).normalised.values, bordered.values)


def time_series(values, spacing=None):
    return Dataset(values, axis=ChannelAxis("time", tuple(range(len(values)))), spacing=spacing)


def test_a_local_deformation_of_an_enhancing_volume_does_not_become_a_source():
    moved, _ = moving_volume((24, 96, 96), 20, breathing=True)
    result = bss_gui.separate(time_series(moved, (3, 1, 1)))
    assert not result.corrections.motion.rigid
    assert len(result.sources) == 3


@pytest.mark.parametrize("noise", [3, 40])
def test_the_same_volume_at_rest_is_not_corrected(rng, noise):
    _, at_rest = moving_volume((24, 64, 64), 16, breathing=True)
    data = time_series(np.abs(at_rest + rng.normal(0, noise, at_rest.shape)))
    assert verdict(data) == "good"
    assert prepared(data)[0].stored is data.stored


def test_a_ramp_of_relaxation_times_is_suspected_but_not_corrected(rng):
    x, times = np.indices((96, 96))[1] / 95, 15 * np.arange(1.0, 9)
    decay = (x > 0.2) * np.exp(-times[:, None, None] / (10 * 20**x))
    noisy = np.abs(decay + rng.normal(0, 0.003, decay.shape))
    data = Dataset(noisy, axis=ChannelAxis("echo_time", tuple(times)))
    assert MotionTrial(data).suspects_motion
    assert prepared(data)[0].stored is data.stored


def test_a_drift_of_a_twentieth_of_a_pixel_in_each_frame_is_corrected():
    truth = time_series(uptake(count=40).values)
    moved = shifted(truth, np.outer(np.linspace(-1, 1, 40), [1, 0]))
    assert error(prepared(moved)[0], truth) < 0.6 * error(moved, truth)


def test_one_shifted_frame_among_many_is_corrected():
    truth = time_series(uptake(count=40).values)
    moved = shifted(truth, np.outer(np.arange(40) == 7, [3, 2]))
    assert error(prepared(moved)[0], truth) < 0.25 * error(moved, truth)
