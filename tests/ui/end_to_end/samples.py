"""Tiny files of every format, written by the libraries and not by our own writers."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import edfio
import h5py
import imagecodecs
import imageio.v3 as iio
import nibabel
import nrrd
import numpy as np
import pydicom
import scipy.io
import soundfile
import tifffile
from pydicom import uid
from pydicom.encaps import encapsulate

from bss_gui.workflow.examples import example
from tests.io.formats.minimal_files import (
    write_brainvision,
    write_eeglab,
    write_minc,
    write_workbook,
)

RATE = 250
_DICOM_CODECS: dict[uid.UID, Callable[[np.ndarray], Any]] = {
    uid.JPEGLosslessSV1: partial(imagecodecs.jpeg8_encode, lossless=True, bitspersample=16),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: partial(imagecodecs.jpeg2k_encode, codecformat="j2k", reversible=True),
}
DICOM_SYNTAXES = (uid.ExplicitVRLittleEndian, uid.RLELossless, *_DICOM_CODECS)
_PAR_HEADER = """\
# Research image export tool V4
. Patient position : Head First Supine
. Repetition time [ms] : 1000
. Dynamic scan      <0=no 1=yes> ? : 0
. Diffusion         <0=no 1=yes> ? : 0
. Max. number of slices/locations : {depth}
. Max. number of echoes : {count}
. Angulation midslice(ap,fh,rl)[degr] : 0 0 0
. Off Centre midslice(ap,fh,rl) [mm] : 0 0 0
#
"""
_PAR_ROW = (
    "{} {} 1 1 0 2 {} 16 100 {} {} 0 1 1 0 0 0 0 0 0 0 0 4 0 0 1 0 2 2 2 {} 0 0 0 1 90 0 0 0 1 0"
)

Sample = tuple[Path, np.ndarray, float]
"""A file or folder, the values that it must open as, and how far off they may be."""


def volumes() -> np.ndarray:
    """The head phantom in small, as (channels, slices, rows, columns)."""
    return example("head").stored[:, 10:14, ::3, ::3].astype(np.uint16)


def write_dicom(folder: Path, values: np.ndarray, syntax: uid.UID = DICOM_SYNTAXES[0]) -> Path:
    """A multi-echo series, with a file for each slice and echo."""
    folder.mkdir()
    shared: dict[Any, Any] = {
        **{f"{name}UID": uid.generate_uid() for name in ("StudyInstance", "SeriesInstance")},
        "SOPClassUID": uid.MRImageStorage,
        "Modality": "MR",
        "PixelSpacing": [2, 2],
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
    }
    for echo, level in np.ndindex(values.shape[:2]):
        image, pixels = pydicom.Dataset(), values[echo, level]
        image.update(shared)
        image.EchoTime, image.ImagePositionPatient = 10 * (echo + 1), [0, 0, 4 * level]
        image.set_pixel_data(pixels, "MONOCHROME2", 16)
        if syntax == uid.RLELossless:
            image.compress(syntax)
        elif syntax in _DICOM_CODECS:
            image.PixelData = encapsulate([bytes(_DICOM_CODECS[syntax](pixels))])
            image["PixelData"].VR, image.file_meta.TransferSyntaxUID = "OB", syntax
        image.save_as(folder / f"{level}_{echo}.dcm", enforce_file_format=True)
    return folder


def write_nifti(path: Path, values: np.ndarray) -> Path:
    nibabel.save(nibabel.Nifti1Image(values.T, np.diag([2, 2, 4, 1])), path)
    return path


def _write_parrec(path: Path, values: np.ndarray) -> None:
    count, depth, height, width = values.shape
    rows = [
        _PAR_ROW.format(level + 1, echo + 1, index, width, height, 10 * (echo + 1))
        for index, (echo, level) in enumerate(np.ndindex(count, depth))
    ]
    path.write_text(_PAR_HEADER.format(depth=depth, count=count) + "\n".join(rows))
    path.with_suffix(".rec").write_bytes(values.tobytes())


def _write_hdf5_mat(path: Path, values: np.ndarray) -> None:
    with h5py.File(path, "w", userblock_size=512) as root:
        array = root.create_dataset("scan", data=values.swapaxes(-1, -2), compression="gzip")
        array.attrs["MATLAB_class"] = np.bytes_("uint16")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def _write_zip(path: Path, folder: Path) -> None:
    shutil.make_archive(str(path.with_suffix("")), "zip", folder)


def _volume_samples(folder: Path, values: np.ndarray) -> Iterator[Sample]:
    for syntax in DICOM_SYNTAXES:
        yield write_dicom(folder / syntax.keyword, values, syntax), values, 0
    grid = {"space": "RAS", "space directions": [*np.diag([2.0, 2, 4]), [np.nan] * 3]}
    writers: dict[str, Callable[[Path], object]] = {
        "scan.nii.gz": partial(write_nifti, values=values),
        "scan.hdr": nibabel.AnalyzeImage(values.T.astype("i2"), None).to_filename,
        "scan.nrrd": lambda path: nrrd.write(str(path), values.T, grid),
        "scan.par": partial(_write_parrec, values=values),
        "scan.mgz": nibabel.MGHImage(values.T.astype("i2"), np.eye(4)).to_filename,
        "scan.zip": partial(_write_zip, folder=folder / DICOM_SYNTAXES[0].keyword),
        "scan.npy": partial(np.save, arr=values),
        "scan.npz": partial(np.savez_compressed, scan=values),
        "v5.mat": partial(scipy.io.savemat, mdict={"scan": values.transpose(2, 3, 1, 0)}),
        "v73.mat": partial(_write_hdf5_mat, values=values),
    }
    for name, write in writers.items():
        write(folder / name)
        yield folder / name, values, 0


def _picture_samples(folder: Path, values: np.ndarray) -> Iterator[Sample]:
    for compression in ("lzw", "zlib", "packbits", "zstd", "lzma", "jpeg2000"):
        path = folder / f"{compression}.tif"
        tifffile.imwrite(path, values, photometric="minisblack", compression=compression)
        yield path, values, 0
    tifffile.imwrite(folder / "scan.ome.tif", values, metadata={"axes": "CYX"})
    yield folder / "scan.ome.tif", values, 0
    colour = np.ascontiguousarray(np.moveaxis(values[:3], 0, -1))
    (folder / "16-bit.png").write_bytes(imagecodecs.png_encode(colour))
    yield folder / "16-bit.png", values[:3], 0
    for name, tolerance in (("8-bit.png", 0), ("8-bit.bmp", 0), ("8-bit.jpg", 8)):
        pixels = (colour // 4).astype(np.uint8)
        iio.imwrite(folder / name, pixels, plugin="pillow", quality=100, subsampling=0)
        yield folder / name, values[:3] // 4, tolerance


def _signal_samples(folder: Path, values: np.ndarray) -> Iterator[Sample]:
    for name, tolerance in (("sound.wav", 1e-4), ("sound.flac", 1e-4), ("sound.ogg", 0.2)):
        soundfile.write(folder / name, values.T, 8000)
        yield folder / name, values, tolerance
    edfio.Edf([edfio.EdfSignal(row, RATE) for row in values]).write(folder / "leads.edf")
    edfio.Bdf([edfio.BdfSignal(row, RATE) for row in values]).write(folder / "leads.bdf")
    yield from ((folder / name, values, 1e-4) for name in ("leads.edf", "leads.bdf"))
    table = np.column_stack([np.arange(values.shape[1]) / RATE, values.T])
    for name, gap, encoding in (
        ("table.csv", ",", "utf-8"),
        ("table.tsv", "\t", "utf-16"),
        ("table.txt", "  ", "cp1252"),
    ):
        rows = [["Time", "Left(µV)", "Right(µV)"], *table.round(6).astype(str)]
        (folder / name).write_text("\n".join(map(gap.join, rows)), encoding)
        yield folder / name, values, 1e-4


def samples(folder: Path) -> Iterator[Sample]:
    folder.mkdir()
    values = volumes()
    yield from _volume_samples(folder, values)
    yield from _picture_samples(folder, values[:, 0])
    yield write_minc(folder / "scan.mnc", values), values, 0
    signals = example("saturating").stored[:, : 4 * RATE] / 2
    yield from _signal_samples(folder, signals)
    yield write_eeglab(folder / "eeglab.set", signals, RATE), signals, 1e-4
    yield write_brainvision(folder / "vision.vhdr", signals, RATE), signals, 1e-4
    yield (
        write_workbook(folder / "table.xlsx", [["Left", "Right"], *signals.T.tolist()]),
        signals,
        1e-4,
    )
