"""Every format opens whole, and fails with one clear message when it is not."""

import gzip
import struct
import subprocess
import sys
import tracemalloc
import zlib

import h5py
import nibabel as nib
import numpy as np
import pytest
import scipy.io
import tifffile

import bss_gui
from bss_gui import BssError
from bss_gui.core.errors import Cancelled
from bss_gui.io import streams
from tests.io.samples import SAVERS, save_mat73, save_nifti, save_picture

PICTURES = ["a.png", "a.jpg", "a.bmp"]
CHECKSUMMED = ["packed.nii.gz", "packed.nrrd", "arrays.npz", "packed.mat", "a.png"]


@pytest.fixture
def stack(rng):
    return rng.integers(0, 3000, (3, 20, 24), np.int16)


def saved(folder, name, stack):
    if name in PICTURES:
        return save_picture(folder / name, np.moveaxis(stack, 0, -1).astype(np.uint8))
    SAVERS[name](folder / name, stack)
    return folder / name


def largest_file(folder):
    return max(folder.iterdir(), key=lambda file: file.stat().st_size)


@pytest.mark.parametrize("piece_bytes", [1 << 22, 40])
@pytest.mark.parametrize("name", SAVERS)
def test_values_arrive_in_their_stored_type(tmp_path, stack, name, piece_bytes, monkeypatch):
    monkeypatch.setattr(streams, "PIECE_BYTES", piece_bytes)
    saved(tmp_path, name, stack)
    for source in (tmp_path, list(tmp_path.iterdir()), *tmp_path.iterdir()):
        data = bss_gui.load(source)
        np.testing.assert_array_equal(data.values.reshape(stack.shape), stack)
        assert data.stored.itemsize == 2 and not data.origin.choices
        assert set(data.origin.files) == set(tmp_path.iterdir())


@pytest.mark.parametrize("name", [*SAVERS, *PICTURES])
def test_a_cut_file_is_refused_or_loses_nothing(tmp_path, stack, name, capfd):
    path = saved(tmp_path, name, stack)
    whole, body = bss_gui.load(path).values, largest_file(tmp_path)
    content, refusals = body.read_bytes(), 0
    for length in np.linspace(0, len(content) - 20, 25, dtype=int):
        body.write_bytes(content[:length])
        try:
            np.testing.assert_array_equal(bss_gui.load(path).values, whole)
        except BssError as error:
            refusals += 1
            assert path.name.partition(".")[0] in str(error) and "\n" not in str(error)
    assert refusals >= 20 and not capfd.readouterr().err


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*SAVERS, *PICTURES])
def test_changed_bytes_give_data_or_a_message(tmp_path, stack, name, rng):
    path = saved(tmp_path, name, stack)
    whole, content = bss_gui.load(path).values, path.read_bytes()
    for attempt in range(20):
        damaged = bytearray(content)
        for position in rng.integers(0, min(len(content), 400 if attempt % 2 else 10**6), 3):
            damaged[position] ^= rng.integers(1, 256)
        path.write_bytes(damaged)
        try:
            values = bss_gui.load(path).values
        except BssError:
            continue
        if name in CHECKSUMMED and name != "packed.nrrd":
            np.testing.assert_array_equal(values, whole)


@pytest.mark.parametrize("name", CHECKSUMMED)
def test_a_checksum_catches_one_wrong_bit(tmp_path, stack, name):
    path = saved(tmp_path, name, stack)
    content = bytearray(path.read_bytes())
    content[len(content) * 2 // 3] ^= 1
    path.write_bytes(content)
    with pytest.raises(BssError, match="damaged"):
        bss_gui.load(path)


@pytest.mark.parametrize("inside", [lambda array: array, lambda array: {"field": array}])
def test_a_broken_mat_tag_does_not_end_the_process(tmp_path, stack, inside):
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, {"x": inside(stack)})
    tags = struct.pack("=II", 3, stack.nbytes), struct.pack("=II", 200, stack.nbytes)
    path.write_bytes(path.read_bytes().replace(*tags))
    with pytest.raises(BssError, match="broken tag"):
        bss_gui.load(path)


def huge_nifti(path, shape=(30000, 30000, 100, 50)):
    header = nib.Nifti1Header()
    header.set_data_shape(shape)
    content = header.binaryblock + bytes(100)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


def huge_npy(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (100, 20000, 20000)}
        np.lib.format.write_array_header_1_0(file, header)


def huge_tiff(path):
    tifffile.imwrite(path, np.zeros((4, 4), np.float32), metadata=None)
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[tag].overwrite(1_000_000)


def huge_png(path):
    content = bytearray(save_picture(path, np.zeros((4, 4), np.uint8)).read_bytes())
    content[16:24] = struct.pack(">II", 1_000_000, 1_000_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)


def huge_mat(path):
    SAVERS["plain.mat"](path, np.zeros((2, 3, 4)))
    sizes = struct.pack("<3i", 3, 4, 2), struct.pack("<3i", 20000, 20000, 100)
    path.write_bytes(path.read_bytes().replace(*sizes))


def huge_mat73(path):
    with h5py.File(save_mat73(path), "r+") as root:
        item = root.create_dataset("x", (100, 20000, 20000), "f8", chunks=(1, 10, 10))
        item.attrs["MATLAB_class"] = np.bytes_("double")


def huge_nrrd(path):
    fields = "type: float\ndimension: 4\nsizes: 9000 9000 900 9\nendian: little\nencoding: gzip"
    path.write_text(f"NRRD0004\n{fields}\n\n")


HUGE = {
    "a.nii": huge_nifti, "a.nii.gz": huge_nifti, "a.npy": huge_npy, "a.tif": huge_tiff,
    "a.png": huge_png, "a.mat": huge_mat, "b.mat": huge_mat73, "a.nrrd": huge_nrrd,
}  # fmt: skip


@pytest.mark.parametrize("name", HUGE)
def test_an_oversized_header_is_refused_before_any_allocation(tmp_path, name):
    HUGE[name](tmp_path / name)
    tracemalloc.start()
    with pytest.raises(BssError, match=rf"{name} contains .* GiB\), and the limit .* GiB"):
        bss_gui.load(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.skipif(sys.platform != "linux", reason="needs an enforced address-space limit")
def test_a_memory_cap_lowers_the_limit(tmp_path):
    path = huge_nifti(tmp_path / "a.nii.gz", (512, 512, 256, 16))
    script = (
        "import resource, sys, bss_gui; load = bss_gui.load\n"
        "resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30)); load(sys.argv[1])"
    )
    run = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert "(4.0 GiB), and the limit on this computer is 3.0 GiB" in run.stderr


@pytest.mark.parametrize(
    "name", ["plain.nii", "packed.nii.gz", "raw.nrrd", "imagej.tif", "array.npy", "plain.mat"]
)
def test_a_big_file_takes_little_more_memory_than_it_holds_and_can_be_cancelled(tmp_path, name):
    stack = np.zeros((40, 512, 512), np.int16)
    path, shares = saved(tmp_path, name, stack), []
    bss_gui.load(path)
    tracemalloc.start()
    bss_gui.load(path, progress=lambda share, step: shares.append(share))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * stack.nbytes + 3 * streams.PIECE_BYTES
    assert len(set(shares)) > 4 and shares == sorted(shares) and shares[-1] == 1

    def cancel(share, step):
        if shares[0] < share < 1:
            raise Cancelled

    with pytest.raises(Cancelled):
        bss_gui.load(path, progress=cancel)


def test_a_file_that_vanishes_during_the_load_is_named(tmp_path, rng):
    files = [save_nifti(tmp_path / f"e{i}.nii", rng.random((4, 5, 2))) for i in range(3)]

    def remove_the_last(share, step):
        if step == "Reading e1.nii":
            files[2].unlink(missing_ok=True)

    with pytest.raises(BssError, match=r"no file .*e2\.nii"):
        bss_gui.load(tmp_path, progress=remove_the_last)


@pytest.mark.parametrize(("name", "suffix"), [("analyze.hdr", ".img"), ("philips.PAR", ".REC")])
def test_half_of_a_pair_names_the_other(tmp_path, stack, name, suffix):
    saved(tmp_path, name, stack).with_suffix(suffix).unlink()
    with pytest.raises(BssError, match=suffix):
        bss_gui.load(tmp_path / name)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]), allow_pickle=True)
    with pytest.raises(BssError, match="no array of numbers"):
        bss_gui.load(tmp_path / "a.npy")
