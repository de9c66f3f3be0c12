"""Opening the contrasts of an exam from files on different grids."""

import json

import nibabel as nib
import numpy as np
import pytest

import bss_gui
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import AmbiguousInput
from bss_gui.io.channels.mri_contrasts import contrast_in
from bss_gui.io.discovery.sidecars import sidecar_text
from bss_gui.methods.exam import is_exam
from tests.io.samples import choice_of

AXIAL, CORONAL = (1, 1, 4), (1, 4, 1)


def ramp(affine, shape):
    """A linear function of position, which linear interpolation reproduces on any grid."""
    return 100 + nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1)) @ [1, 2, 3]


def scan(path, spacing=AXIAL, origin=0, volumes=1, **sidecar):
    affine = nib.affines.from_matvec(np.diag(spacing), np.full(3, origin))
    values = ramp(affine, tuple(24 // np.array(spacing) + 1)).astype("f4")
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(np.stack([values] * volumes, -1).squeeze(), affine), f"{path}.nii")
    if sidecar:
        path.with_name(f"{path.name}.json").write_text(json.dumps(sidecar))
    return path.with_name(f"{path.name}.nii")


@pytest.mark.parametrize(
    ("text", "contrast"),
    [
        ("sub-t2_ses-pd_T1w", "T1w"),
        ("sub-01_ce-gad_T1w", "T1w with gadolinium"),
        ("BraTS20_001_t1ce", "T1w with gadolinium"),
        ("Ax T1 SE +C", "T1w with gadolinium"),
        ("t1_mprage_pre_contrast", "T1w"),
        ("t2_tirm_tra_dark-fluid", "FLAIR"),
        ("Ax T1 FLAIR", "T1w"),
        ("t2_registered_to_t1", "T2w"),
        ("ep2d_diff_tra_ADC", "ADC"),
        ("sub-01_T2starw", "T2*w"),
        ("sT1W_3D_TFE", "T1w"),
        ("AXFLAIR", "FLAIR"),
        ("Ax T1 sans gado", "T1w"),
        ("T1 après injection", "T1w with gadolinium"),
        ("T1 AX SIN CONTRASTE", "T1w"),
        ("T1 AX CON CONTRASTE", "T1w with gadolinium"),
        ("\N{CYRILLIC CAPITAL LETTER TE}1 контраст", "T1w with gadolinium"),
        ("DIFUSIÓN", "DWI"),
        ("t12", None),
        ("Blair_Adcock", None),
    ],
)
def test_contrasts_are_recognised_by_name(text, contrast):
    assert contrast_in(text) == contrast


def test_a_list_opens_in_its_order_on_the_first_grid(tmp_path):
    files = [scan(tmp_path / "Smith_t2"), scan(tmp_path / "Smith_flair", (2, 3, 2))]
    data = bss_gui.load(files)
    assert data.channel_names == ("T2w", "FLAIR") and data.grid == (7, 25, 25) and is_exam(data)
    np.testing.assert_allclose(data.values[1, 1:-1], data.values[0, 1:-1], rtol=1e-3)
    assert bss_gui.load(files[::-1]).grid == bss_gui.load(files, reference=2).grid == (13, 9, 13)
    with pytest.raises(BssError, match="from 1 to 2"):
        bss_gui.load(files, reference=3)


def test_files_without_telling_names_still_take_the_first_grid(tmp_path):
    data = bss_gui.load([scan(tmp_path / "scan2", (2, 2, 2)), scan(tmp_path / "scan1")])
    assert data.grid == (13, 13, 13) and data.reference_channel == 1


def test_voxels_outside_a_field_of_view_are_missing(tmp_path):
    data = bss_gui.load([scan(tmp_path / "t1"), scan(tmp_path / "t2", origin=8)])
    assert np.isnan(data.values[1, 0]).all() and np.isfinite(data.values[1, 3:, 9:, 9:]).all()


def test_images_that_do_not_overlap_are_refused(tmp_path):
    with pytest.raises(BssError, match="T2w and T1w do not overlap"):
        bss_gui.load([scan(tmp_path / "t1"), scan(tmp_path / "t2", origin=100)])


def test_different_patients_are_refused(tmp_path):
    by_name = [scan(tmp_path / "sub-01_T1w"), scan(tmp_path / "sub-02_T2w")]
    by_sidecar = [scan(tmp_path / "t1", PatientID="A"), scan(tmp_path / "t2", PatientID="B")]
    for files in (by_name, by_sidecar):
        with pytest.raises(BssError, match="different patients"):
            bss_gui.load(files)


def test_a_folder_opens_its_contrasts_on_the_sharpest_grid(tmp_path):
    scan(tmp_path / "adc", (2, 2, 4))
    scan(tmp_path / "t2_cor", CORONAL)
    scan(tmp_path / "t2_tra")
    scan(tmp_path / "t1_localizer", (4, 1, 1))
    data = bss_gui.load(tmp_path)
    assert data.channel_names == ("ADC", "T2w") and data.reference_channel == 1
    assert len(choice_of(data, "series").alternatives) == 4
    both = bss_gui.load(tmp_path, series=["t2_cor.nii", "t2_tra.nii", "adc.nii"])
    assert both.channel_names == ("T2w coronal", "T2w axial", "ADC")


def test_a_bids_subject_opens_its_anatomical_scans(tmp_path):
    for name in ("anat/sub-01_T1w", "anat/sub-01_ce-gad_T1w", "anat/sub-01_FLAIR"):
        scan(tmp_path / "sub-01" / name)
    scan(tmp_path / "sub-01/dwi/sub-01_dwi", (2, 2, 2), volumes=7)
    scan(tmp_path / "sub-01/fmap/sub-01_fieldmap", Units="Hz")
    assert set(bss_gui.load(tmp_path).channel_names) == {"T1w", "T1w with gadolinium", "FLAIR"}
    scan(tmp_path / "sub-02/anat/sub-02_T1w")
    with pytest.raises(AmbiguousInput):
        bss_gui.load(tmp_path)


def test_time_points_called_t1_and_t2_are_not_contrasts(tmp_path):
    files = [scan(tmp_path / f"t{i}") for i in (10, 2, 1)]
    for source in (files, tmp_path):
        assert bss_gui.load(source).channel_names == ("t1", "t2", "t10")


def test_a_field_map_is_never_a_channel(tmp_path):
    files = [scan(tmp_path / name) for name in ("t1", "t2", "B0map_fieldmaphz")]
    files.append(scan(tmp_path / "shim", Units="Hz"))
    for source in (files, tmp_path):
        assert bss_gui.load(source).channel_names == ("T1w", "T2w")


@pytest.mark.parametrize("echoes", [2, 3])
def test_two_bids_collections_are_not_merged(tmp_path, echoes):
    files = [
        scan(tmp_path / f"sub-01_run-{run}_echo-{echo}_MEGRE", EchoTime=echo / 100)
        for run in (1, 2)
        for echo in range(1, echoes + 1)
    ]
    with pytest.raises(BssError, match="separate BIDS collections"):
        bss_gui.load(files)
    if echoes == 2:
        with pytest.raises(AmbiguousInput):
            bss_gui.load(tmp_path)
    else:
        assert bss_gui.load(tmp_path).axis.values == (10, 20, 30)


def converted(folder, number, tr, te, sequence="SE", **fields):
    """A file as dcm2niix writes it, under a name that says nothing. Scans are a minute apart."""
    fields |= {"SeriesNumber": number, "AcquisitionTime": f"10:{number:02}:00"}
    times = {"RepetitionTime": tr / 1000, "EchoTime": te / 1000}
    return scan(folder / f"scan_{number}", ScanningSequence=sequence, **times, **fields)


def test_sidecars_name_the_contrasts_and_the_last_repeat_is_taken(tmp_path):
    converted(tmp_path, 1, 8, 4, "GR", SeriesDescription="Repérage T1")
    converted(tmp_path, 2, 500, 10)
    converted(tmp_path, 3, 5000, 100)
    converted(tmp_path, 4, 5000, 100)
    converted(tmp_path, 5, 21, 3, "GR", SeriesDescription="TOF 3D")
    converted(tmp_path, 6, 4000, 50, InversionTime=0.17, SeriesDescription="t2_tirm")
    data = bss_gui.load(tmp_path)
    assert data.channel_names == ("T1w", "T2w", "STIR")
    assert data.origin.channel_files["T2w"].endswith("scan_4.nii")
    converted(tmp_path, 30, 500, 10)  # It may have been enhanced, although nothing says so.
    assert bss_gui.load(tmp_path).channel_names == ("T1w (1)", "T2w", "STIR", "T1w (2)")


def test_a_converted_dixon_set_gives_water_and_fat(tmp_path):
    converted(tmp_path, 1, 5000, 100)
    kinds = [["M", "IN", "PHASE", "PHASE"], ["OUT", "PHASE", "PHASE"], ["FAT"], ["WATER"]]
    for number, kind in enumerate(kinds, 2):
        converted(tmp_path, number, 4, 2, "GR", ImageType=["ORIGINAL", "PRIMARY", *kind])
    assert bss_gui.load(tmp_path).channel_names == ("T2w", "T1w, Fat", "T1w, Water")


def test_a_dynamic_scan_opens_without_its_reference_scan_and_mentions_the_exam(tmp_path):
    converted(tmp_path, 1, 500, 10)
    converted(tmp_path, 2, 5000, 100)
    for number in range(3, 9):
        converted(tmp_path, number, 800 if number == 3 else 38, 2, "GR")
    data = bss_gui.load(tmp_path)
    assert data.axis.values == (0, 60, 120, 180, 240)
    assert "also a multi-contrast exam" in data.origin.notes[0]


def test_two_exams_in_one_folder_are_not_mixed(tmp_path):
    for name in ("a_t1", "a_t2", "b_t1", "b_t2"):
        scan(tmp_path / name)
    with pytest.raises(AmbiguousInput, match="several visits or patients"):
        bss_gui.load(tmp_path)


def test_label_images_are_left_out_whatever_their_names(tmp_path):
    scan(tmp_path / "t1")
    image = nib.load(scan(tmp_path / "t2"))
    for name in ("tumour", "t1_outline"):
        labels = (image.get_fdata() // 40).astype("u1")
        nib.save(nib.Nifti1Image(labels, image.affine), tmp_path / f"{name}.nii")
    assert bss_gui.load(tmp_path).channel_names == ("T1w", "T2w")


def test_a_bids_dataset_opens_its_raw_data(tmp_path):
    (tmp_path / "dataset_description.json").write_text("{}")
    for name in ("T1w", "T2w"):
        scan(tmp_path / f"sub-01/ses-1/anat/sub-01_ses-1_{name}")
    scan(tmp_path / "derivatives/sub-01/sub-01_desc-preproc_T1w")
    assert bss_gui.load(tmp_path).channel_names == ("T1w", "T2w")


def test_frames_before_and_after_gadolinium_are_a_series(tmp_path):
    for number, description in enumerate(["t1 pre"] * 2 + ["t1 post"] * 2, 1):
        converted(tmp_path, number, 5, 2, "GR", SeriesDescription=description)
    assert bss_gui.load(tmp_path).axis.values == (0, 60, 120, 180)


def test_our_own_sidecar_keeps_the_contrasts_and_the_sequence(tmp_path):
    exam = bss_gui.load([scan(tmp_path / name, ScanningSequence="SE") for name in ("t1", "t2")])
    bss_gui.to_nibabel(exam).to_filename(tmp_path / "both.nii")
    (tmp_path / "both.json").write_text(sidecar_text(exam))
    data = bss_gui.load(tmp_path / "both.nii")
    assert data.channel_names == ("T1w", "T2w") and is_exam(data)
    assert data.acquisition.constant("sequence") == "spin echo"
