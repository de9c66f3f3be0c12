"""Which series are opened, what is skipped, and what is kept private."""

import shutil

import nibabel
import numpy as np
import pytest
from pydicom import uid

from bss_gui.core.axis import ChannelAxis
from bss_gui.core.errors import BssError, Cancelled
from bss_gui.core.load_options import AmbiguousInput
from tests.io.formats.dicom import scanner
from tests.io.formats.dicom.scanner import echoes, image, read, save, volumes, write_series


def write_localiser(folder):
    for count, plane in enumerate([scanner.AXIAL, scanner.SAGITTAL, scanner.CORONAL], 1):
        tags = {"ImageOrientationPatient": list(plane), "InstanceNumber": count}
        save(image(volumes()[0, 0], 1, **tags), folder / f"plane{count}")


@pytest.fixture
def two_contrasts(tmp_path):
    values = volumes(channels=2)
    write_series(tmp_path, values[:1], series=3, SeriesDescription="T1", EchoTime=9, FlipAngle=70)
    write_series(
        tmp_path, values[1:], series=12, SeriesDescription="T2", EchoTime=90, FlipAngle=150
    )
    return values


def test_unrelated_series_need_a_choice(tmp_path, two_contrasts):
    with pytest.raises(AmbiguousInput, match=r"(?s)--series.*Series 3 T1.*Series 12 T2") as raised:
        read(tmp_path, exam=False)
    (choice,) = raised.value.choices
    assert [alternative.value for alternative in choice.alternatives] == [("3",), ("12",)]
    assert all(alternative.thumbnail.ndim == 2 for alternative in choice.alternatives)


def test_chosen_series_are_channels_in_the_order_given(tmp_path, two_contrasts):
    data = read(tmp_path, series=("12", "3"))
    np.testing.assert_array_equal(data.stored, two_contrasts[::-1])
    assert (data.channel_names, data.axis) == (("T2w", "T1w"), None)
    assert data.origin.choices[0].chosen == ("12", "3")
    with pytest.raises(BssError, match=r"(?s)no series 4.*Series 3 T1"):
        read(tmp_path, series=("4",))


REPEATS = {
    "time": ((0, 30, 60), lambda c: {"AcquisitionTime": ("100000", "100030", "100100")[c]}),
    "echo_time": ((10, 20, 30), lambda c: echoes(c, 0)),
    "flip_angle": ((2, 7, 12), lambda c: {"FlipAngle": 2 + 5 * c}),
}


@pytest.mark.parametrize("kind", REPEATS)
def test_repeats_open_as_one_set(tmp_path, kind):
    (steps, tags), values = REPEATS[kind], volumes()
    write_localiser(tmp_path)
    for c in range(3):
        shared = {"RepetitionTime": 5, "SeriesDescription": ("pre", "post 1", "post 2")[c]}
        write_series(tmp_path / f"é {c}", values[c : c + 1], series=9 - c, **shared, **tags(c))
    subtraction = {"ImageType": ["DERIVED", "PRIMARY", "SUB"]}
    write_series(tmp_path, volumes(seed=1), echoes, series=100, **subtraction)
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values)
    assert data.axis == ChannelAxis(kind, steps)
    (choice,) = data.origin.choices
    assert choice.chosen == ("7", "8", "9")
    assert [a.value[0] for a in choice.alternatives] == ["1.1", "1.2", "1.3", "7", "8", "9", "100"]
    np.testing.assert_array_equal(read(tmp_path, series=choice.chosen).stored, values)


def test_the_only_series_with_channels_opens_beside_a_localiser_and_its_phase(tmp_path):
    values = volumes()
    write_localiser(tmp_path)
    write_series(tmp_path, values, echoes, series=2)
    write_series(tmp_path, values + 1, echoes, series=3, ImageType=["ORIGINAL", "PRIMARY", "P"])
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values)
    assert len(data.origin.files) == 6
    assert "Series 3: not chosen" in data.origin.skipped
    np.testing.assert_array_equal(read(tmp_path, component="phase").stored, values + 1)


def test_two_dynamic_series_are_not_guessed_between(tmp_path):
    for series in (2, 3):
        write_series(tmp_path, volumes(), lambda c, z: {"TriggerTime": c}, series=series)
    with pytest.raises(AmbiguousInput):
        read(tmp_path)


def test_two_patients_are_not_joined(tmp_path):
    for c in (1, 2):
        write_series(tmp_path, volumes(1), series=c, EchoTime=10 * c, PatientID=f"ID{c}")
    with pytest.raises(AmbiguousInput):
        read(tmp_path)
    with pytest.raises(BssError, match="different patients"):
        read(tmp_path, series=("1", "2"))


def test_an_appended_map_is_no_channel(tmp_path):
    values, kinds = volumes(), ("M", "M", "ADC")
    write_series(
        tmp_path,
        values,
        lambda c, z: {"DiffusionBValue": 500 * c, "ImageType": ["ORIGINAL", "PRIMARY", kinds[c]]},
    )
    np.testing.assert_array_equal(read(tmp_path).stored, values[:2])


def test_other_files_are_skipped_and_listed(tmp_path):
    values = volumes()
    paths = write_series(tmp_path, values, echoes)
    (tmp_path / "._x.dcm").write_bytes(b"\0\5\26\7" + bytes(80))
    (tmp_path / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0" * 100)
    shutil.copy(paths[0, 0], tmp_path / "z copy")
    others = {
        "DICOMDIR": {"SOPClassUID": uid.MediaStorageDirectoryStorage, "PixelData": None},
        "report": {"SOPClassUID": uid.BasicTextSRStorage, "PixelData": None},
        "mask": {"SOPClassUID": uid.SegmentationStorage},
        "screen": {"SOPClassUID": uid.SecondaryCaptureImageStorage, "SamplesPerPixel": 3},
    }
    for name, tags in others.items():
        save(image(values[0, 0], **tags), tmp_path / name)
    data = read(tmp_path)
    np.testing.assert_array_equal(data.stored, values)
    listed = {entry.partition(":")[0] for entry in data.origin.skipped}
    assert listed == {"._x.dcm", "Thumbs.db", "z copy", *others}


def test_a_folder_without_images_is_refused(tmp_path):
    (tmp_path / "notes.doc").write_text("nothing")
    with pytest.raises(BssError, match=r"notes\.doc: not in a known format.*NIfTI"):
        read(tmp_path)


def test_no_patient_detail_is_shown(tmp_path):
    folder = tmp_path / "Testpätient_Ann"
    for series in (1, 2):
        description = f"TESTPÄTIENT_ann ID778899 19700203 Planned é{series}"
        write_series(folder, volumes(1), series=series, SeriesDescription=description)
    data = read(folder, series=("1", "2"))
    assert data.channel_names == ("Planned é1", "Planned é2")
    origin = data.origin
    shown = repr([data.name, origin.notes, origin.skipped, origin.choices, origin.header]).lower()
    assert not any(detail in shown for detail in ("testpätient", "778899", "19700203"))


def test_progress_rises_and_cancels(tmp_path):
    write_series(tmp_path, volumes(), echoes)
    shares = []
    read(tmp_path, lambda share, step: shares.append(share))
    assert shares == sorted(shares) and len(set(shares)) > 12

    for stop in (shares[1], shares[-2]):

        def cancel(share, step, stop=stop):
            if share >= stop:
                raise Cancelled

        with pytest.raises(Cancelled):
            read(tmp_path, cancel)


@pytest.mark.real_data
def test_public_series_agree_with_dcm2niix(real_data):
    folders = sorted((real_data / "dicom").iterdir())
    assert folders
    for folder in folders:
        data = read(folder / "dicom")
        ours = nibabel.Nifti1Image(np.moveaxis(data.stored, 0, -1), data.affine)
        files = sorted(file for file in folder.glob("reference/*") if "_ph." not in file.name)
        ours, *theirs = map(nibabel.as_closest_canonical, [ours, *map(nibabel.load, files)])
        expected = np.concatenate([np.reshape(t.dataobj, (*t.shape[:3], -1)) for t in theirs], 3)
        found = ours.get_fdata()
        np.testing.assert_allclose(found / found.max(), expected / expected.max(), atol=1e-6)
        np.testing.assert_allclose(ours.affine, theirs[0].affine, atol=0.01)


@pytest.mark.real_data
def test_four_sequences_of_one_head_are_one_set(real_data):
    assert read(real_data / "head_4_sequences" / "dicom").stored.shape == (4, 1, 256, 256)
