"""MAT, NPY and NPZ, whose layout must be guessed."""

import h5py
import numpy as np
import pytest
import scipy.io

import bss_gui
from bss_gui import BssError
from tests.io.samples import choice_of, save_mat73, save_nifti

SAVE = {
    "a.npz": lambda path, **arrays: np.savez(path, **arrays),
    "a.mat": lambda path, **arrays: scipy.io.savemat(path, arrays),
    "v73.mat": save_mat73,
}


@pytest.fixture(params=SAVE)
def save(request, tmp_path):
    def write(**arrays):
        path = tmp_path / request.param
        SAVE[request.param](path, **{key: np.asarray(value) for key, value in arrays.items()})
        return path

    return write


def test_a_doubtful_channel_axis_is_shown_and_can_be_changed(save, rng):
    array = rng.random((8, 9, 4))
    path = save(x=array)
    data = bss_gui.load(path)
    np.testing.assert_array_equal(data.values, np.moveaxis(array, 2, 0))
    choice = choice_of(data, "channel_axis")
    assert choice.chosen == 2
    assert [each.thumbnail.shape for each in choice.alternatives] == [(9, 4), (8, 4), (8, 9)]
    for axis in range(3):
        values = bss_gui.load(path, channel_axis=axis).values
        np.testing.assert_array_equal(values, np.moveaxis(array, axis, 0))
    with pytest.raises(BssError, match="from 0 to 2"):
        bss_gui.load(path, channel_axis=3)


@pytest.mark.parametrize(
    ("shape", "opened", "asks"),
    [
        ((3, 500), (3, 500), False),
        ((500, 3), (3, 500), False),
        ((1, 500), (1, 500), False),
        ((3, 20, 30), (3, 20, 30), False),
        ((20, 30, 3), (3, 20, 30), False),
        ((20, 30, 1), (1, 20, 30), False),
        ((10, 10, 60), (60, 10, 10), True),
        ((60, 10, 10), (60, 10, 10), True),
    ],
)
def test_usual_shapes(save, rng, shape, opened, asks):
    data = bss_gui.load(save(x=rng.standard_normal(shape)))
    assert data.stored.shape == opened and bool(data.origin.choices) == asks


def test_each_program_has_its_own_order_for_volumes(tmp_path, rng):
    volumes = rng.random((5, 2, 12, 10))
    np.save(tmp_path / "a.npy", volumes)
    scipy.io.savemat(tmp_path / "a.mat", {"x": volumes.transpose(2, 3, 1, 0)})
    for name in ("a.npy", "a.mat"):
        np.testing.assert_array_equal(bss_gui.load(tmp_path / name).values, volumes)


def test_several_arrays_are_a_choice_of_the_largest(save, rng):
    path = save(small=rng.random((2, 12, 12)), large=rng.random((3, 12, 12)), gain=2.0)
    choice = choice_of(bss_gui.load(path), "variable")
    assert choice.chosen == "large"
    assert [each.value for each in choice.alternatives] == ["large", "small"]
    assert bss_gui.load(path, variable="small").n_channels == 2
    with pytest.raises(BssError, match=r"no array 'tiny'.*small"):
        bss_gui.load(path, variable="tiny")


def test_listed_times_settle_the_variable_and_the_axis(save, rng):
    times = [0.0, 1, 2, 4, 8, 16, 32]
    path = save(dce=rng.random((7, 6, 5)), t=times, t1=rng.random((2, 6, 5)), TE=[0.002, 0.004])
    data = bss_gui.load(path)
    assert data.grid == (6, 5) and data.axis.values == tuple(times) and not data.origin.choices
    assert "t1" in data.origin.notes[0]
    axis = bss_gui.load(path, variable="t1").axis
    assert (axis.kind, axis.values) == ("echo_time", (2, 4))


def test_signals_take_their_rate_from_the_file(save, rng):
    assert bss_gui.load(save(x=rng.random((2, 400)), Fs=250.0)).sample_rate == 250
    data = bss_gui.load(save(x=rng.random((400, 2)), time=3 + np.arange(400) / 8))
    assert (data.sample_rate, data.start_time, data.origin.choices) == (8, 3, ())


def test_channels_by_pixels_fold_in_the_order_of_their_program(save, rng):
    images = rng.random((3, 12, 20))
    path = save(x=images.reshape(3, -1))
    if path.suffix == ".mat":
        path = save(x=images.swapaxes(1, 2).reshape(3, -1))
    data = bss_gui.load(path)
    offered = [each.value for each in choice_of(data, "image_size").alternatives]
    assert data.is_signal and {(12, 20), (20, 12), (240,)} <= set(offered)
    np.testing.assert_array_equal(bss_gui.load(path, image_size=(12, 20)).values, images)
    with pytest.raises(BssError, match="240 values"):
        bss_gui.load(path, image_size=(12, 21))


def test_a_stated_image_size_is_the_guess(save, rng):
    path = save(V=rng.random((3, 240)), nRow=12.0, nCol=20.0)
    assert choice_of(bss_gui.load(path), "image_size").chosen == (12, 20)
    assert bss_gui.load(path, image_size=[240]).is_signal


def test_complex_values_give_their_magnitude_with_a_note(save, tmp_path, rng):
    values = rng.random((2, 9, 10)) * np.exp(1j * rng.uniform(-3, 3, (2, 9, 10)))
    for path in (save(x=values), save_nifti(tmp_path / "a.nii", values.T[:, :, None])):
        data = bss_gui.load(path)
        np.testing.assert_allclose(data.values.squeeze(), abs(values))
        assert "magnitude" in data.origin.notes[0]
        phase = bss_gui.load(path, component="phase").values.squeeze()
        np.testing.assert_allclose(phase, np.angle(values))


def test_arrays_in_structures_and_cells_are_found(tmp_path, rng):
    images = rng.random((2, 9, 10))
    cells = np.empty(2, object)
    cells[:] = list(images)
    scipy.io.savemat(tmp_path / "a.mat", {"scan": {"frames": cells, "TE": [5, 9], "who": "x"}})
    data = bss_gui.load(tmp_path / "a.mat")
    np.testing.assert_array_equal(data.values, images)
    assert data.axis.values == (5, 9)


def test_a_cell_array_of_images_in_version_7_3(tmp_path, rng):
    images = rng.random((3, 12, 13))
    cells = {f"#refs#/{i}": image for i, image in enumerate(images)}
    save_mat73(path := tmp_path / "a.mat", **cells, **{"#refs#/other": np.ones((2, 2))})
    with h5py.File(path, "r+") as root:
        for name, keys in (("frames", [*cells]), ("unequal", [*cells, "#refs#/other"])):
            references = [[root[key].ref] for key in keys]
            item = root.create_dataset(name, data=references, dtype=h5py.ref_dtype)
            item.attrs["MATLAB_class"] = np.bytes_("cell")
    np.testing.assert_array_equal(bss_gui.load(path).values, images)


def test_an_empty_structure_is_ignored(tmp_path, rng):
    save_mat73(path := tmp_path / "a.mat", image=rng.random((16, 16, 3)))
    with h5py.File(path, "r+") as root:
        empty = root.create_dataset("options", data=np.zeros(2, np.uint64))
        empty.attrs.update(MATLAB_class=np.bytes_("struct"), MATLAB_empty=np.uint8(1))
    assert bss_gui.load(path).stored.shape == (3, 16, 16)


def test_a_file_for_each_channel(tmp_path, rng):
    images = rng.random((3, 9, 10))
    for i, image in enumerate(images):
        np.save(tmp_path / f"band{i}.npy", image)
    np.testing.assert_array_equal(bss_gui.load(tmp_path).values, images)


def test_nan_and_infinity_reach_the_fit_unchanged(save, rng):
    values = rng.random((2, 9, 10))
    values[0, 0, :2] = np.nan, np.inf
    np.testing.assert_array_equal(bss_gui.load(save(x=values)).values, values)


@pytest.mark.parametrize("shape", [(50,), (12, 14)])
def test_arrays_of_one_shape_are_the_channels(save, rng, shape):
    a, b = rng.random((2, *shape))
    path = save(t=np.arange(50) / 10, a=a, b=b, mask=1.0 * (a > 0.5))
    data = bss_gui.load(path)
    np.testing.assert_array_equal(data.values, [a, b])
    assert data.channel_names == ("a", "b") and data.sample_rate == (10 if a.ndim == 1 else None)
    choice = choice_of(data, "variable")
    assert choice.chosen == choice.alternatives[0].value == "a,b"
    np.testing.assert_array_equal(bss_gui.load(path, variable="b, a").values, [b, a])


def test_a_first_column_of_times_is_no_channel(save, rng):
    values = rng.normal(size=(3, 200))
    path = save(x=np.c_[np.arange(200) / 250, values.T])
    data = bss_gui.load(path)
    np.testing.assert_array_equal(data.values, values)
    assert data.sample_rate == 250 and "time" in data.origin.notes[0]
    assert bss_gui.load(path, first_column="channel").n_channels == 4
