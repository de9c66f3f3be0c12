"""DICOM studies whose series are the contrasts of an exam."""

import numpy as np
import pydicom
import pytest
from pydicom import uid

import bss_gui
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import AmbiguousInput
from bss_gui.io.formats.dicom import writer
from bss_gui.workflow.storage.project import open_project, save_project
from bss_gui.workflow.workspace import Workspace
from tests.io.formats.dicom.scanner import image, item, position, save, volumes, write_series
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
    assert data.origin.skipped_components == ("derived",)


def chosen(data):
    return data.origin.choices[0].chosen


def test_a_patients_disc_opens_despite_its_viewer_and_documents(study):
    disc, picture = study.parent, volumes()[0, 0]
    directory = image(picture, SOPClassUID=uid.MediaStorageDirectoryStorage, PixelData=None)
    save(directory, study / "DICOMDIR")
    (disc / "viewer.hdr").write_text("not an image")
    capture = {
        "SOPClassUID": uid.SecondaryCaptureImageStorage,
        "ImageOrientationPatient": None,
        "ImagePositionPatient": None,
    }
    save(image(picture, 90, **capture, BitsAllocated=1, BitsStored=1), study / "referral")
    for page in range(3):
        tags = {"InstanceNumber": page + 1, "SeriesDescription": "T2 screen save"}
        save(image(picture, 91, **capture, **tags), study / f"page{page}")
    assert chosen(bss_gui.load(disc)) == ("2", "3", "4")


def test_the_last_complete_repeat_of_a_contrast_is_taken(study):
    for number, slices in ((5, 4), (6, 4), (7, 2)):
        tags = {"SeriesDescription": "t2_tse", "AcquisitionTime": f"10{number:02}00"}
        write_series(study, volumes(1, slices, 6, 8), series=number, **tags)
    write_series(study, volumes(1, 4, 6, 8), series=8, SeriesDescription="t2_tse_fs")
    data = bss_gui.load(study)
    assert chosen(data) == ("2", "3", "4", "6", "8")
    assert data.channel_names[-2:] == ("T2w", "T2w, fat-suppressed")


def test_diffusion_with_four_b_values_and_its_adc_join_the_exam(study):
    def b_value(c, z):
        return {"DiffusionBValue": 300 * c}

    write_series(study, volumes(4, 4, 6, 8), b_value, series=5)
    for number, kind in ((6, "ADC"), (7, "EADC")):
        write_series(study, volumes(1, 4, 6, 8), series=number, ImageType=["DERIVED", "", kind])
    names = bss_gui.load(study).channel_names
    assert names[3:] == ("DWI, b 0", "DWI, b 300", "DWI, b 600", "DWI, b 900", "ADC")


def test_a_dual_echo_gives_two_weightings(study):
    def echo(c, z):
        return {"ScanningSequence": "SE", "RepetitionTime": 3000, "EchoTime": (15, 100)[c]}

    write_series(study, volumes(2, 4, 6, 8), echo, series=5, SeriesDescription="PD+T2")
    assert bss_gui.load(study).channel_names[3:] == ("PDw", "T2w")


def test_an_agent_that_every_series_lists_marks_no_enhancement(tmp_path):
    for number, description in enumerate(("T1", "T2", "T1 +C"), 1):
        tags = {"SeriesDescription": description, "ContrastBolusAgent": "Gadovist"}
        write_series(tmp_path, volumes(1, 4), series=number, **tags)
    assert bss_gui.load(tmp_path).channel_names == ("T1w", "T2w", "T1w with gadolinium")


def test_one_dynamic_series_opens_with_a_note_and_two_give_way_to_the_exam(study):
    write_series(study, volumes(5), lambda c, z: {"TriggerTime": 1000 * c}, series=5)
    data = bss_gui.load(study)
    assert chosen(data) == ("5",) and "choose series 2,3,4" in data.origin.notes[0]
    write_series(study, volumes(5), lambda c, z: {"TriggerTime": 1000 * c}, series=6)
    assert chosen(bss_gui.load(study)) == ("2", "3", "4")


def test_another_body_part_is_left_out(study):
    def lower(c, z):
        return {"ImagePositionPatient": position(4 * z - 300)}

    write_series(study, volumes(1, 4), lower, series=5, SeriesDescription="STIR")
    assert chosen(bss_gui.load(study)) == ("2", "3", "4")


def test_a_contrast_that_lacks_a_slice_is_reported(study):
    paths = write_series(study, volumes(1, 5, 6, 8), series=5, SeriesDescription="T2")
    paths[0, 2].unlink()
    with pytest.raises(AmbiguousInput, match=r"A slice is missing .* of series 5"):
        bss_gui.load(study)


def test_visits_are_not_mixed_and_the_latest_is_offered(tmp_path):
    for number, date in enumerate(("20240301", "20240301", "20230115", "20230115"), 1):
        tags = {"SeriesDescription": f"T{1 + number % 2}", "StudyDate": date}
        write_series(tmp_path, volumes(1, 4), series=number, **tags)
    with pytest.raises(AmbiguousInput, match="different visits") as raised:
        bss_gui.load(tmp_path)
    assert raised.value.choices[0].chosen == ("1", "2") and "2024" not in str(raised.value)


@pytest.mark.parametrize("beside_flair", [False, True])
def test_echoes_in_separate_series_are_not_taken_for_repeats(tmp_path, beside_flair):
    for number, echo in enumerate((10, 30, 80, 120), 1):
        times = {"ScanningSequence": "SE", "RepetitionTime": 3000, "EchoTime": echo}
        write_series(tmp_path, volumes(1, 4), series=number, **times)
    if beside_flair:
        write_series(tmp_path, volumes(1, 4, 6, 8), series=5, SeriesDescription="FLAIR")
    assert bss_gui.load(tmp_path).axis.values == (10, 30, 80, 120)


def test_a_short_dynamic_scan_keeps_all_its_frames(tmp_path):
    for number, description in enumerate(("T1 pre", "T1 post 1", "T1 post 2"), 1):
        tags = {"SeriesDescription": description, "AcquisitionTime": f"10{number:02}00"}
        write_series(tmp_path, volumes(1, 4), series=number, RepetitionTime=5, **tags)
    data = bss_gui.load(tmp_path)
    assert data.axis.values == (0, 60, 120) and not data.origin.notes


def test_an_mp2rage_gives_its_uniform_image_and_an_agent_may_be_in_a_sequence(tmp_path):
    for number, (description, kind) in enumerate([("INV1", "M"), ("UNI_Images", "UNI")], 1):
        tags = {"SeriesDescription": f"t1_mp2rage_{description}", "ImageType": ["", "", kind]}
        write_series(tmp_path, volumes(1, 4), series=number, **tags)
    agents = [item(ContrastBolusAgentNumber=1)]
    write_series(tmp_path, volumes(1, 4), series=3, ContrastBolusAgentSequence=agents, **SPIN_ECHO)
    data = bss_gui.load(tmp_path)
    assert chosen(data) == ("2", "3") and data.channel_names == ("T1w", "T1w with gadolinium")
