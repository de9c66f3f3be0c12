"""Parametric Maps keep every value and position, and join the input's study."""

import shutil
import subprocess

import highdicom
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.formats.dicom.writer import write
from tests.io.formats.dicom import scanner
from tests.io.formats.dicom.scanner import echoes, item, read, save, volumes, write_series


def exported(data, folder, names=("Fast", "Slow")):
    maps = np.random.default_rng(0).normal(size=(len(names), *data.grid)).astype(np.float32)
    folder.mkdir()
    write(maps, names, data, folder)
    return maps


def assert_round_trip(data, folder):
    maps = exported(data, folder)
    back = read(folder)
    np.testing.assert_array_equal(back.values, maps, strict=True)
    np.testing.assert_allclose(back.affine, data.affine, atol=1e-4)
    assert back.channel_names == ("Fast", "Slow")
    return maps


@given(seed=st.integers(0, 10**6), slices=st.integers(1, 3))
def test_oblique_grids_also_in_another_reader(tmp_path_factory, seed, slices):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("map")
    orientation = tuple(Rotation.random(rng=rng).as_matrix()[:2].ravel())
    spacing = list(rng.uniform(0.3, 4, 2).round(3))
    write_series(folder, volumes(2, slices), echoes, orientation=orientation, PixelSpacing=spacing)
    data = read(folder)
    maps = assert_round_trip(data, folder / "out")
    theirs = highdicom.imread(folder / "out" / "sources_2.dcm").get_volume()
    there = np.unravel_index(theirs.array.argmax(), theirs.shape)
    here = np.unravel_index(maps[1].argmax(), data.grid)
    assert theirs.array.max() == maps[1].max()
    expected = data.affine @ [*here, 1] * [-1, -1, 1, 1]
    np.testing.assert_allclose(theirs.affine @ [*there, 1], expected, atol=1e-3)


def test_mosaic_input(tmp_path):
    save(scanner.mosaic(volumes(1, 5)[0], direction=-1), tmp_path / "a")
    assert_round_trip(read(tmp_path), tmp_path / "out")


def test_enhanced_input(tmp_path):
    def groups(c, z):
        return {"MREchoSequence": [item(EffectiveEchoTime=c + 1.0)]}

    save(scanner.enhanced(volumes(), groups), tmp_path / "a")
    assert_round_trip(read(tmp_path), tmp_path / "out")


def test_maps_join_the_study_even_after_the_input_is_gone(tmp_path):
    paths = write_series(tmp_path, volumes(), echoes).values()
    data, inputs = read(tmp_path), [pydicom.dcmread(path) for path in paths]
    for path in paths:
        path.unlink()
    exported(data, tmp_path / "out", ["Läsion\\" + "語" * 40])
    image = pydicom.dcmread(tmp_path / "out" / "sources_1.dcm")
    for keyword in ("StudyInstanceUID", "FrameOfReferenceUID", "PatientName", "PatientID"):
        assert image[keyword].value == inputs[0][keyword].value
    assert image.SeriesInstanceUID != inputs[0].SeriesInstanceUID
    assert image.SeriesDescription.startswith("Läsion/語")
    references = image.ReferencedSeriesSequence[0].ReferencedInstanceSequence
    assert {r.ReferencedSOPInstanceUID for r in references} == {i.SOPInstanceUID for i in inputs}


def test_an_export_among_its_input_does_not_change_what_opens(tmp_path):
    write_series(tmp_path, volumes(), echoes)
    exported(read(tmp_path), tmp_path / "out")
    np.testing.assert_array_equal(read(tmp_path).stored, volumes())


def test_empty_and_undefined_maps_are_kept(tmp_path):
    write_series(tmp_path / "in", volumes(), echoes, FrameOfReferenceUID=None, PatientSex="W")
    maps = np.zeros((2, 2, 4, 5), np.float32)
    maps[1, 0, 0, :2] = np.nan, 1e-20
    (tmp_path / "out").mkdir()
    write(maps, ["a", "b"], read(tmp_path / "in"), tmp_path / "out")
    np.testing.assert_array_equal(read(tmp_path / "out").values, maps)


def test_input_without_a_study_or_positions_is_refused(tmp_path):
    with pytest.raises(BssError, match="not DICOM"):
        exported(Dataset(volumes(), affine=np.eye(4)), tmp_path / "a")
    write_series(tmp_path, volumes(slices=1), ImagePositionPatient=None)
    with pytest.raises(BssError, match="positions"):
        exported(read(tmp_path), tmp_path / "b")


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dicom3tools")
@pytest.mark.parametrize("unit", ["", "mm²/s", "ml/100 ml/min"])
def test_a_validator_finds_no_error(tmp_path, unit):
    write_series(tmp_path, volumes(), echoes, StudyDate="19990101")
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes().replace(b"19990101", b"***     "))
    data = read(tmp_path)
    write(data.values[:1], ["Map"], data, tmp_path, units=[unit])
    run = subprocess.run(["dciodvfy", tmp_path / "sources_1.dcm"], capture_output=True, text=True)
    assert "ParametricMap" in run.stderr and "Error" not in run.stderr
