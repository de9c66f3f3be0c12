"""Labelled values are converted, and implausible unlabelled ones are refused."""

import nrrd
import numpy as np
import pytest

import bss_gui
from bss_gui import BssError
from bss_gui.core.axis import ChannelAxis
from tests.workflow.measure.test_sequences import PLASMA, SECONDS, TISSUE, fitted, nifti, spoiled


def table(folder, header, *columns):
    options = {"delimiter": ",", "header": header, "comments": "", "encoding": "utf-8"}
    np.savetxt(folder / "aif.csv", np.transpose(columns), "%.8g", **options)
    return folder / "aif.csv"


@pytest.mark.parametrize(
    ("header", "per_second", "per_millimolar"),
    [
        ("Time (s),Plasma (umol/l)", 1, 1000),
        ("Time (min),Cp [µmol L-1]", 1 / 60, 1000),
        ("Time (ms),Plasma (mol/L)", 1000, 0.001),
        ("time_s,plasma_uM", 1, 1000),
        ("", 0.5, 1),
        ("Time (s),Blood (mM)", 1, 0.58),
    ],
)
def test_an_aif_is_converted_by_its_header(tmp_path, header, per_second, per_millimolar):
    aif = table(tmp_path, header, per_second * SECONDS, per_millimolar * PLASMA)
    found = fitted(nifti(tmp_path / "a", TISSUE, 2), "tofts", artery=aif, is_concentration=True)
    np.testing.assert_allclose(found.maps["ktrans"], 0.25, rtol=0.02)


@pytest.mark.parametrize("first", [0, 1])
def test_whole_seconds_are_not_row_numbers(tmp_path, first):
    seconds = np.arange(first, 180.0)
    aif = table(tmp_path, "", seconds, np.interp(seconds, SECONDS, PLASMA))
    found = fitted(nifti(tmp_path / "a", TISSUE, 2), "tofts", artery=aif, is_concentration=True)
    np.testing.assert_allclose(found.setup.aif.at(SECONDS), PLASMA, atol=1e-4)


@pytest.mark.parametrize(("unit", "words"), [("", "different units"), (" (mg/ml)", "mg/ml")])
def test_an_aif_in_an_unknown_unit_is_refused(tmp_path, unit, words):
    aif = table(tmp_path, f"Time (s),Plasma{unit}", SECONDS, 1000 * PLASMA)
    with pytest.raises(BssError, match=words):
        fitted(nifti(tmp_path / "a", TISSUE, 2), "tofts", artery=aif, is_concentration=True)


@pytest.mark.parametrize(
    ("name", "value", "stated"),
    [("t1", 1.2, {"Units": "s"}), ("sub-01_T1map", 1.2, {}), ("sub-01_T1map", 1200.0, {}),
     ("r1", 1 / 1.2, {"Units": "1/s"})],
)  # fmt: skip
def test_a_t1_map_is_converted_by_its_sidecar_or_suffix(tmp_path, name, value, stated):
    scan = nifti(tmp_path / "a", spoiled(1 / 1200 + 4.5e-3 * TISSUE, 15, 4), 2)
    given = {"artery": PLASMA, "repetition_time": 4, "flip_angle": 15}
    found = fitted(scan, "tofts", t10=nifti(tmp_path / name, value, **stated), **given)
    np.testing.assert_allclose(found.request.t10_map, 1200, rtol=1e-5)


@pytest.mark.parametrize(
    ("model", "kind", "values", "unit"),
    [
        ("adc", "b_value", (0, 0.2, 0.5, 1), "ms/µm²"),
        ("adc", "b_value", (0, 2e8, 5e8, 1e9), "s/m²"),
        ("t2", "echo_time", (0.01, 0.02, 0.04, 0.08), "seconds"),
        ("t1", "inversion_time", (0.1, 0.5, 1, 3), "seconds"),
        ("t1", "inversion_time", (1e5, 5e5, 1e6, 3e6), "should have seconds"),
        ("t1", "flip_angle", (0.05, 0.1, 0.2, 0.4), "radians"),
    ],
)
def test_an_implausible_axis_is_refused_with_its_likely_unit(model, kind, values, unit):
    data = bss_gui.Dataset(np.ones((4, 2, 2)), axis=ChannelAxis(kind, values))
    with pytest.raises(BssError, match=unit):
        fitted(data, model, repetition_time=5)


@pytest.mark.parametrize(
    ("given", "unit"), [({"t10": 1.2}, "seconds"), ({"haematocrit": 42}, "percent")]
)
def test_an_implausible_constant_is_refused_with_its_likely_unit(tmp_path, given, unit):
    with pytest.raises(BssError, match=f"seems to be in {unit}"):
        fitted(nifti(tmp_path / "a", 1 + TISSUE, 2), "tofts", **given)


@pytest.mark.parametrize(
    ("stated", "lengths"),
    [
        ([0, 1000, 1000, 1000], [0, 0.5, 1, 1]),
        ([0, 250, 1000, 1000], [0, 0.5, 1, 1]),
        ([0, 250, 1000, 1000], [0, 1, 2**0.5, 1]),
    ],
)
def test_short_gradient_vectors_lower_the_b_value_once(tmp_path, stated, lengths):
    scan = nifti(tmp_path / "dwi", np.ones(4))
    np.savetxt(tmp_path / "dwi.bval", [stated])
    np.savetxt(tmp_path / "dwi.bvec", np.eye(3)[:, [0, 0, 1, 2]] * lengths)
    assert bss_gui.load(scan).axis.values == (0, 250, 1000, 1000)


@pytest.mark.parametrize(
    ("tag", "unit", "kind", "values"),
    [
        ("Siemens.B-value", "sec/mm2", "b_value", (0, 400, 800)),
        ("AcquisitionTime+ImagePositionPatient", "ms", "time", (0, 0.4, 0.8)),
        ("Time", "s", "time", (0, 400, 800)),
    ],
)
def test_slicer_frame_labels(tmp_path, tag, unit, kind, values):
    fields = {"FrameIdentifyingDICOMTagName": tag, "FrameIdentifyingDICOMTagUnits": unit}
    header = {f"MultiVolume.{k}": v for k, v in (fields | {"FrameLabels": "0,400,800"}).items()}
    header["kinds"] = ["list", "domain", "domain", "domain"]
    nrrd.write(str(tmp_path / "a.nrrd"), np.ones((3, 4, 4, 2)), header)
    assert bss_gui.load(tmp_path / "a.nrrd").axis == ChannelAxis(kind, values)
