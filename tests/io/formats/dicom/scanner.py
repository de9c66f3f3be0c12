"""Tiny DICOM files, written as scanners write them."""

import struct

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import reporting_to
from bss_gui.io.channels.axis import with_axis
from bss_gui.io.formats.dicom import reader

AXIAL = (1, 0, 0, 0, 1, 0)
SAGITTAL = (0, 1, 0, 0, 0, -1)
CORONAL = (1, 0, 0, 0, 0, -1)
STUDY_UID = "1.2.826.0.1.3680043.8.498.1"


def read(folder, progress=None, **options):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    with reporting_to(progress):
        return with_axis(reader.read(files, LoadOptions(**options)))


def volumes(channels=3, slices=2, rows=4, columns=5, seed=0):
    shape = channels, slices, rows, columns
    return np.random.default_rng(seed).integers(1, 4000, shape).astype(np.uint16)


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return dataset


def decimals(numbers):
    return [f"{number:.9g}" for number in numbers]


def position(height, orientation=AXIAL):
    return decimals(np.array([10, -20, 30]) + height * np.cross(orientation[:3], orientation[3:]))


def image(pixels, series=1, private=(), **tags):
    """A classic image. A tag given as None is left out; `private` holds (tag, VR, value)."""
    dataset = item(
        SpecificCharacterSet="ISO_IR 100",
        SOPClassUID=uid.MRImageStorage,
        SOPInstanceUID=uid.generate_uid(),
        StudyInstanceUID=STUDY_UID,
        FrameOfReferenceUID=f"{STUDY_UID}.999",
        SeriesInstanceUID=f"{STUDY_UID}.{series}",
        SeriesNumber=series,
        Modality="MR",
        PatientName="Testpätient^Ann",
        PatientID="ID778899",
        PatientBirthDate="19700203",
        ImageType=["ORIGINAL", "PRIMARY", "M"],
        ImageOrientationPatient=decimals(AXIAL),
        ImagePositionPatient=position(0),
        PixelSpacing=[2, 1.5],
        SliceThickness=3,
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        Rows=pixels.shape[-2],
        Columns=pixels.shape[-1],
        BitsAllocated=8 * pixels.itemsize,
        BitsStored=8 * pixels.itemsize,
        HighBit=8 * pixels.itemsize - 1,
        PixelRepresentation=int(pixels.dtype.kind == "i"),
        PixelData=pixels.tobytes(),
    )
    for keyword, value in tags.items():
        if value is None:
            dataset.pop(keyword, None)
        else:
            setattr(dataset, keyword, value)
    for element in private:
        dataset.add_new(*element)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def save(dataset, path, syntax=None):
    if syntax:
        dataset.file_meta.TransferSyntaxUID = syntax
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_series(folder, values, tags=None, series=1, orientation=AXIAL, syntax=None, **shared):
    """One file for each (channel, slice), under names in no order. `tags(c, z)` adds to each."""
    names = np.random.default_rng(series).permutation(len(values) * len(values[0]))
    paths = {}
    for count, (c, z) in enumerate(np.ndindex(values.shape[:2])):
        own = {
            "InstanceNumber": count + 1,
            "ImageOrientationPatient": decimals(orientation),
            "ImagePositionPatient": position(4 * z, orientation),
            **shared,
            **(tags(c, z) if tags else {}),
        }
        path = folder / f"s{series}_{names[count]}"
        paths[c, z] = save(image(values[c, z], series, **own), path, syntax)
    return paths


def echoes(c, z):
    return {"EchoTime": 10 * (c + 1)}


def enhanced(values, groups, order=None, **tags):
    """One multi-frame image. `groups(c, z)` gives each frame's functional groups."""
    places = list(np.ndindex(values.shape[:2]))
    places = [places[i] for i in order] if order is not None else places
    frames = [
        item(PlanePositionSequence=[item(ImagePositionPatient=position(4 * z))], **groups(c, z))
        for c, z in places
    ]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=decimals(AXIAL))],
        PixelMeasuresSequence=[item(PixelSpacing=[2, 1.5], SliceThickness=3)],
        PixelValueTransformationSequence=[item(RescaleSlope=2, RescaleIntercept=0)],
    )
    unused = ("ImageOrientationPatient", "ImagePositionPatient", "PixelSpacing", "SliceThickness")
    return image(
        np.array([values[place] for place in places]),
        SOPClassUID=uid.EnhancedMRImageStorage,
        NumberOfFrames=len(places),
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=frames,
        **dict.fromkeys(unused),
        **tags,
    )


def mosaic(volume, direction=1, **tags):
    """A sagittal Siemens mosaic whose first slice has its corner at `position(0)`."""
    side, (rows, columns) = int(np.ceil(len(volume) ** 0.5)), volume.shape[1:]
    tiles = np.zeros((side * side, rows, columns), volume.dtype)
    tiles[: len(volume)] = volume
    sheet = tiles.reshape(side, side, rows, columns).swapaxes(1, 2).reshape(side * rows, -1)
    along, down = np.reshape(SAGITTAL, (2, 3))
    corner = np.array(position(0), float) - (side - 1) / 2 * (
        rows * 2 * down + columns * 1.5 * along
    )
    fields = {
        "NumberOfImagesInMosaic": ("US", [len(volume)]),
        "SliceNormalVector": ("FD", direction * np.cross(along, down)),
    }
    private = [(0x00290010, "LO", "SIEMENS CSA HEADER"), (0x00291010, "OB", _csa(fields))]
    return image(
        sheet,
        **{
            "ImageType": ["ORIGINAL", "PRIMARY", "M", "MOSAIC"],
            "ImageOrientationPatient": decimals(SAGITTAL),
            "ImagePositionPatient": decimals(corner),
            "SpacingBetweenSlices": 4,
            "private": private,
            **tags,
        },
    )


def _csa(fields):
    packed = b"SV10\4\3\2\1" + struct.pack("<2I", len(fields), 77)
    for name, (vr, values) in fields.items():
        packed += struct.pack(
            "<64si4s3i", name.encode(), len(values), vr.encode(), 0, len(values), 77
        )
        for value in values:
            packed += struct.pack("<4i12s", 12, 12, 77, 12, str(value).encode())
    return packed
