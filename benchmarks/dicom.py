"""Time the opening of a dynamic series of 2,000 files, beside pydicom and dcm2niix.

python -m benchmarks.dicom [--files 2000] [--size 128] [--folder SERIES]
"""

import argparse
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pydicom
from pydicom import uid
from pydicom.datadict import DicomDictionary

import bss_gui
from benchmarks.measuring import wall_seconds

SLICES = 40
REPEATS = 5
# A scanner's header has about this many elements that play no part in sorting.
OTHER_ELEMENTS = 120


def write_series(folder: Path, count: int, size: int) -> None:
    image = pydicom.Dataset()
    fillers = [tag for tag, entry in DicomDictionary.items() if entry[0] == "LO" and tag >> 16 > 8]
    for tag in fillers[:OTHER_ELEMENTS]:
        image.add_new(tag, "LO", "some value")
    image.SOPClassUID, image.Modality = uid.MRImageStorage, "MR"
    image.StudyInstanceUID, image.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    image.ImageType, image.SeriesNumber = ["ORIGINAL", "PRIMARY", "M"], 1
    image.EchoTime, image.RepetitionTime, image.FlipAngle = 2, 5, 15
    image.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    image.PixelSpacing, image.SliceThickness = [1.5, 1.5], 3
    image.file_meta = pydicom.dataset.FileMetaDataset()
    image.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    rng = np.random.default_rng(0)
    for index in range(count):
        frame, height = divmod(index, SLICES)
        image.set_pixel_data(rng.integers(4096, size=(size, size), dtype="u2"), "MONOCHROME2", 12)
        image.InstanceNumber, image.AcquisitionNumber = index + 1, frame + 1
        image.AcquisitionTime = time.strftime("%H%M%S", time.gmtime(36_000 + 3 * frame))
        image.ImagePositionPatient = [-96, -96, 3 * height]
        image.save_as(folder / f"{index:05}.dcm", enforce_file_format=True)


def pydicom_loop(folder: Path) -> list[np.ndarray]:
    """It sorts nothing and checks nothing."""
    return [pydicom.dcmread(path).pixel_array for path in folder.iterdir()]


def dcm2niix(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as out:
        command = ["dcm2niix", "-z", "n", "-b", "n", "-o", out, str(folder)]
        subprocess.run(command, check=True, capture_output=True)


def compare(folder: Path) -> None:
    jobs: dict[str, Callable[[Path], object]] = {
        "bss_gui.load": bss_gui.load,
        "pydicom loop": pydicom_loop,
    }
    if shutil.which("dcm2niix"):
        jobs["dcm2niix, which also writes NIfTI"] = dcm2niix
    print(f"{len(list(folder.iterdir())):,} files as {bss_gui.load(folder).stored.shape}")
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(REPEATS):  # In turns, so that a busy moment does not fall on one of them.
        for name, job in jobs.items():
            times[name].append(wall_seconds(partial(job, folder)))
    for name, taken in times.items():
        print(f"{name:36} {min(taken):6.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=2000, help=f"a multiple of {SLICES}")
    parser.add_argument("--size", type=int, default=128, help="rows and columns of each image")
    parser.add_argument("--folder", type=Path, help="a series of your own, in place of those")
    arguments = parser.parse_args()
    if arguments.folder:
        compare(arguments.folder)
        return
    with tempfile.TemporaryDirectory() as folder:
        write_series(Path(folder), arguments.files, arguments.size)
        compare(Path(folder))


if __name__ == "__main__":
    main()
