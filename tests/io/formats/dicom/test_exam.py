"""DICOM studies whose series are the contrasts of an exam."""

import numpy as np
import pydicom
import pytest

import bss_gui
from bss_gui.core.errors import BssError
from bss_gui.io.formats.dicom import writer
from bss_gui.workflow.storage.project import open_project, save_project
from bss_gui.workflow.workspace import Workspace
from tests.io.formats.dicom.scanner import volumes, write_series
from tests.io.formats.dicom.test_series import write_localiser

SPIN_ECHO = {"ScanningSequence": "SE", "RepetitionTime": 500, "EchoTime": 12}


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "study"
    write_localiser(folder)
    coarse, fine = volumes(1, 4, 6, 8), volumes(1, 4, 12, 16)
    write_series(folder, coarse, series=2, SeriesDescription="Ann t2_flair", RescaleSlope=2)
    write_series(folder, fine, series=3, PixelSpacing=[1, 0.75], SliceThickness=2, **SPIN_ECHO)
    write_series(folder, coarse, series=4, ContrastBolusAgent="Gadovist", **SPIN_ECHO)
    return folder


def test_a_study_opens_as_an_exam(study):
    data = bss_gui.load(study)
    assert data.channel_names == ("FLAIR", "T1w", "T1w with gadolinium")
    assert data.grid == (4, 12, 16) and data.origin.choices[0].chosen == ("2", "3", "4")
    np.testing.assert_array_equal(data.values[1], volumes(1, 4, 12, 16)[0])
    np.testing.assert_allclose(data.values[0, :, ::2, ::2], 2 * volumes(1, 4, 6, 8)[0], rtol=1e-5)
    assert bss_gui.load(study, reference=1).grid == (4, 6, 8)


def test_a_series_of_another_patient_is_refused(study):
    write_series(study, volumes(1, 4), series=5, SeriesDescription="T2", PatientID="Other")
    with pytest.raises(BssError, match="different patients"):
        bss_gui.load(study)
    assert bss_gui.load(study, series=["2", "3"]).n_channels == 2


def test_maps_are_exported_on_the_reference_grid_after_reopening(study, tmp_path):
    save_project(Workspace(bss_gui.load(study)), tmp_path / "exam.bssproj")
    data = open_project(tmp_path / "exam.bssproj").data
    writer.write(data.values[1:2], ["Map"], data, tmp_path)
    exported = bss_gui.load(tmp_path / "sources_1.dcm")
    np.testing.assert_allclose(exported.affine, bss_gui.load(study, series=["3"]).affine)
    groups = pydicom.dcmread(tmp_path / "sources_1.dcm").SharedFunctionalGroupsSequence[0]
    assert groups.PixelMeasuresSequence[0].SliceThickness == 2


def test_a_ge_field_map_is_set_aside(tmp_path):
    values = volumes(2)
    private = [(0x00190010, "LO", "GEMS_ACQU_01"), (0x0019109C, "LO", "B0map")]
    write_series(tmp_path, values, private=private)
    data = bss_gui.load(tmp_path)
    np.testing.assert_array_equal(data.stored, values[1:])
    assert data.origin.set_aside == ("derived",)
