"""The table of output formats. Writers are imported on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError


@dataclass(frozen=True)
class Output:
    """An output format, whose module has `write(maps, names, data, target)`.

    `maps` has the shape (n, *grid), or just the grid for a mask. `data` supplies the geometry or
    timing. The target is a file, or a folder if the format writes `many_files`.
    """

    key: str  # The name by which the user selects the format.
    label: str
    module: str
    suffix: str
    needs: Literal["images", "DICOM input", "signals", "anything"]
    description: str
    many_files: bool = False

    def suits(self, data: Dataset) -> bool:
        return {
            "images": not data.is_signal,
            "DICOM input": data.origin.format.startswith("DICOM") and not data.is_signal,
            "signals": data.is_signal,
            "anything": True,
        }[self.needs]

    def writer(self) -> Callable[..., None]:
        return import_module(f"bss_gui.io.formats.{self.module}").write


_OUTPUTS = (
    Output("nifti", "NIfTI", "nifti", ".nii.gz", "images",
           "One volume for each source, on the input's grid. For FSL, SPM and ITK-SNAP."),
    Output("nrrd", "NRRD", "nrrd", ".nrrd", "images",
           "One volume for each source, on the input's grid. For 3D Slicer."),
    Output("tiff", "TIFF", "tiff", ".tif", "images",
           "One channel for each source, with the pixel size. For ImageJ and Fiji."),
    Output("dicom", "DICOM", "dicom.writer", ".dcm", "DICOM input",
           "Parametric Maps in the input's study. For a PACS or a DICOM viewer.", many_files=True),
    Output("png", "PNG", "bitmaps", ".png", "images",
           "16-bit pictures with their scale, and a colour composite.", many_files=True),
    Output("csv", "CSV", "table.writer", ".csv", "signals",
           "A time column, and one column for each source."),
    Output("edf", "EDF+", "edf_writer", ".edf", "signals",
           "One channel for each source, with the events. For EEG and ECG software."),
    Output("wav", "WAV", "audio", ".wav", "signals",
           "One sound file for each source, scaled so that it does not clip.", many_files=True),
    Output("npz", "NumPy", "numpy_files", ".npz", "anything",
           "The sources with their names and geometry. For Python."),
    Output("mat", "MATLAB", "matlab.files", ".mat", "anything",
           "The sources with their names and geometry. For MATLAB and Octave."),
)  # fmt: skip
OUTPUTS = {output.key: output for output in _OUTPUTS}


def outputs_for(data: Dataset) -> list[Output]:
    """The formats in which results for this data can be written."""
    return [output for output in _OUTPUTS if output.suits(data)]


def output_for(data: Dataset, key: str | None = None) -> Output:
    """The format with this key or, by default, the one that preserves the most metadata."""
    if key is None:
        key = "csv" if data.is_signal else "tiff" if data.affine is None else "nifti"
    output = OUTPUTS.get(key)
    if output is None or not output.suits(data):
        cause = f"{output.label} is for {output.needs}" if output else f"There is no format {key!r}"
        keys = ", ".join(other.key for other in outputs_for(data))
        raise BssError(f"{cause}. This data can be exported as {keys}.")
    return output
