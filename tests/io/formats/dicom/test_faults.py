"""Missing, cut and corrupted files are refused by name, and never misread."""

import numpy as np
import pytest

from bss_gui.core.errors import BssError
from bss_gui.core.load_options import AmbiguousInput
from tests.io.formats.dicom import scanner
from tests.io.formats.dicom.scanner import echoes, image, item, read, save, volumes, write_series


def test_a_missing_image_is_named(tmp_path):
    write_series(tmp_path, volumes(slices=3), echoes)[1, 2].unlink()
    with pytest.raises(BssError, match=r"slice 3 of 3.*TE 20 ms; instance number 6"):
        read(tmp_path)


def test_a_missing_slice_is_named(tmp_path):
    paths = write_series(tmp_path, volumes(channels=1, slices=5))
    paths[0, 2].unlink()
    with pytest.raises(
        BssError, match=f"missing between {paths[0, 1].name} and {paths[0, 3].name}"
    ):
        read(tmp_path)


def test_a_missing_time_point_of_one_slice_is_named(tmp_path):
    paths = write_series(tmp_path, volumes(5, 1), lambda c, z: {"TriggerTime": 1000 * c})
    paths[2, 0].unlink()
    with pytest.raises(BssError, match="instance number 3"):
        read(tmp_path)


def test_a_selection_of_time_points_opens_with_its_true_times(tmp_path):
    paths = write_series(tmp_path, volumes(7, 1), lambda c, z: {"TriggerTime": 1000 * c})
    for c in (2, 3, 5):
        paths[c, 0].unlink()
    data = read(tmp_path)
    assert data.axis.values == (0, 1, 4, 6)
    assert "3, 4, 6" in data.origin.notes[0]


def test_two_missing_images_do_not_cancel_out(tmp_path):
    paths = write_series(tmp_path, volumes(), echoes)
    paths[0, 0].unlink()
    paths[2, 1].unlink()
    with pytest.raises(BssError, match="missing"):
        read(tmp_path)


def test_a_repeat_that_lost_a_slice_is_not_dropped_from_its_set(tmp_path):
    for c in range(3):
        paths = write_series(tmp_path, volumes(1, 3), series=c + 1, FlipAngle=5 * c + 5)
    paths[0, 2].unlink()
    with pytest.raises(AmbiguousInput, match=r"slices \(3 and 2\)"):
        read(tmp_path)
    assert read(tmp_path, series=("1", "2")).n_channels == 2


ODD = {
    "size": {"Rows": 2},
    "pixel size": {"PixelSpacing": [3, 1.5]},
    "position": {"ImagePositionPatient": [15, -20, 34]},
}


@pytest.mark.parametrize("what", ODD)
def test_a_channel_off_the_grid_is_refused_by_name(tmp_path, what):
    paths = write_series(
        tmp_path, volumes(), lambda c, z: echoes(c, z) | (ODD[what] if (c, z) == (2, 1) else {})
    )
    with pytest.raises(BssError, match=f"{paths[2, 1].name} differ in {what}"):
        read(tmp_path)


@pytest.mark.parametrize("own_series", [False, True])
def test_a_file_cut_anywhere_is_refused_by_name(tmp_path, own_series):
    for c in range(3):  # Nothing but the file itself shows that the last one is missing.
        tags = {"EchoTime": 10 * c + 10, "InstanceNumber": c + 1}
        path = save(image(volumes()[c, 0], 1 + c * own_series, **tags), tmp_path / f"{c}.dcm")
    whole = path.read_bytes()
    for length in range(0, len(whole), 3):
        path.write_bytes(whole[:length])
        with pytest.raises(BssError, match=r"2\.dcm"):
            read(tmp_path)


def test_damage_in_another_series_does_not_block(tmp_path):
    write_series(tmp_path, volumes(), echoes)
    path = write_series(tmp_path, volumes(1), series=2, FlipAngle=9)[0, 0]
    path.write_bytes(path.read_bytes()[:-4])
    assert f"{path.name}: damaged" in read(tmp_path).origin.skipped


def test_a_header_that_claims_too_much_is_refused_at_once(tmp_path):
    save(image(volumes()[0, 0], Rows=60_000, Columns=60_000, NumberOfFrames=10**6), tmp_path / "a")
    with pytest.raises(BssError, match=r"GiB.*limit"):
        read(tmp_path)


def test_corrupted_bytes_give_data_or_a_message(tmp_path, rng):
    values = volumes(2, 3)
    classic = write_series(tmp_path / "classic", values, echoes)[1, 1]
    groups = lambda c, z: {"MREchoSequence": [item(EffectiveEchoTime=c + 1.0)]}  # noqa: E731
    enhanced = save(scanner.enhanced(values, groups), tmp_path / "enhanced" / "a")
    mosaic = save(scanner.mosaic(values[0]), tmp_path / "mosaic" / "a")
    for path in (classic, enhanced, mosaic):
        whole, refused = np.frombuffer(path.read_bytes(), np.uint8), 0
        for _ in range(rounds := 150):
            broken = whole.copy()
            broken[rng.integers(128, len(whole), 2)] = rng.choice([*b"\0\xff09-e.\\", 3, 130], 2)
            path.write_bytes(broken.tobytes())
            try:
                assert np.isfinite(read(path.parent).affine).all()
            except BssError:
                refused += 1
        assert 0 < refused < rounds


@pytest.mark.parametrize("seed", range(25))
def test_random_layouts_sort_right_and_notice_a_lost_file(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = volumes(*rng.integers(2, 5, 2), seed=seed)
    tag = rng.choice(["EchoTime", "InversionTime", "FlipAngle", "TriggerTime", "DiffusionBValue"])
    steps = np.cumsum(rng.integers(1, 40, len(values)))
    numbers = 1 + rng.permutation(values.shape[0] * values.shape[1]).reshape(values.shape[:2])
    plane = [scanner.AXIAL, scanner.SAGITTAL, scanner.CORONAL][seed % 3]

    def tags(c, z):
        jittered = scanner.position(4 * z + rng.uniform(-0.02, 0.02), plane)
        own = {"InstanceNumber": int(numbers[c, z]), "ImagePositionPatient": jittered}
        return {str(tag): int(steps[c]), **own}

    paths = write_series(tmp_path, values, tags, orientation=plane)
    np.testing.assert_array_equal(read(tmp_path).stored, values)
    paths[tuple(rng.integers(values.shape[:2]))].unlink()
    with pytest.raises(BssError, match="incomplete"):
        read(tmp_path)
