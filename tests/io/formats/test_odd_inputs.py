"""Things beside the data that must not be taken for it, or lost with it."""

from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import scipy.io
import scipy.sparse
import tifffile

import bss_gui
from tests.io.formats.dicom.scanner import volumes, write_series

NIBABEL_SAMPLES = Path(nib.__file__).parent / "tests" / "data"


def table(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), "%.8g", ",", header=header, comments="")
    return path


@pytest.mark.parametrize(
    ("header", "kind", "second"),
    [("Time (min)", "time", 1200), ("TE (s)", "echo_time", 20_000), ("b", "b_value", 20)],
)
def test_a_table_of_curves(tmp_path, rng, header, kind, second):
    curves = rng.random((4, 2))
    path = table(tmp_path / "curves.csv", f"{header},a,b", [10, 20, 30, 50], curves)
    data = bss_gui.load(path, channel_axis=0)
    assert (data.axis.kind, data.axis.values[1]) == (kind, second)
    np.testing.assert_allclose(data.values, curves, rtol=1e-6)


@pytest.mark.parametrize("counts", [np.arange(99) * 2 % 64, np.arange(99) // 4, np.arange(99) % 4])
def test_a_named_counter_in_a_text_file_called_xls(tmp_path, rng, counts):
    path = table(tmp_path / "board.xls", "a,b,PacketCounter", rng.normal(size=(99, 2)), counts)
    assert bss_gui.load(path).channel_names == ("a", "b")


def test_a_fourth_band_of_eight_bits_that_is_marked_as_opacity(tmp_path, rng):
    bands = rng.integers(0, 256, (12, 13, 4), "u1")
    tifffile.imwrite(path := tmp_path / "aerial.tif", bands, extrasamples=["unassalpha"])
    np.testing.assert_array_equal(bss_gui.load(path).values, np.moveaxis(bands, -1, 0))


def test_a_sparse_matrix_beside_an_image(tmp_path, rng):
    variables = {"image": rng.random((12, 13, 3)), "laplacian": scipy.sparse.eye(156).tocsc()}
    scipy.io.savemat(path := tmp_path / "scan.mat", variables)
    assert bss_gui.load(path).stored.shape == (3, 12, 13)


@pytest.mark.parametrize("name", ["minc1_4d.mnc", "minc2_4d.mnc"])
def test_minc_as_nibabel_reads_it(name):
    data = bss_gui.load(path := NIBABEL_SAMPLES / name)
    np.testing.assert_allclose(data.values, nib.load(path).get_fdata(), rtol=1e-6)


def test_spin_labelling_in_par_rec(tmp_path):
    (path := tmp_path / "a.PAR").write_bytes(
        (NIBABEL_SAMPLES / "ASL_3D_Multiecho.PAR").read_bytes()
    )
    path.with_suffix(".REC").write_bytes(bytes(2 * 80 * 80 * 8 * 12))
    data = bss_gui.load(path)
    assert data.axis is None and set(data.acquisition.values("role")) == {"label", "control"}
    assert data.channel_names[0].startswith("Control, TE 1.42 ms")
    path.with_suffix(".REC").write_bytes(bytes(2 * 80 * 80 * 8 * 13))
    with pytest.raises(bss_gui.BssError, match="lists fewer images"):
        bss_gui.load(path)


@pytest.mark.parametrize("kind", [["T2_UNSPECIFIED", "T2"], ["MNIP"], ["M", "RMS"]])
def test_a_computed_image_among_dicom_echoes(tmp_path, kind):
    def tags(c, z):
        return {"EchoTime": 10 * (c % 3 + 1), "ImageType": ["ORIGINAL", "PRIMARY", *kind * (c > 2)]}

    write_series(tmp_path, values := volumes(4), tags)
    np.testing.assert_array_equal(bss_gui.load(tmp_path).values, values[:3])


def test_dicom_diffusion_with_b_only_in_a_comment_or_nowhere(tmp_path):
    def tags(c, z):
        return {"ImageType": ["ORIGINAL", "PRIMARY", "DIFFUSION"], "AcquisitionTime": f"1000{c}0"}

    def commented(c, z):
        return {**tags(c, z), "ImageComments": f"b={500 * c}(0.445,0.000,-0.895)"}

    write_series(tmp_path / "bare", volumes(), tags)
    assert bss_gui.load(tmp_path / "bare").axis is None
    write_series(tmp_path / "canon", volumes(), commented)
    assert bss_gui.load(tmp_path / "canon").axis.values == (0, 500, 1000)
