"""The acquisition parameters that 3D Slicer stores in the header of a NRRD file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.io.units import conversion_factor

_PARAMETERS = {
    "EchoTime": "echo_time",
    "InversionTime": "inversion_time",
    "RepetitionTime": "repetition_time",
    "FlipAngle": "flip_angle",
}
_FRAME_TIMES = ("TriggerTime", "AcquisitionTime", "SeriesTime", "ContentTime", "Time")


def slicer_acquisition(header: Mapping[str, Any], count: int) -> Acquisition:
    """The parameters of each of the `count` frames of a MultiVolume or a diffusion scan."""
    columns: dict[str, Any] = {
        kind: [float(header[f"MultiVolume.DICOM.{key}"])] * count
        for key, kind in _PARAMETERS.items()
        if f"MultiVolume.DICOM.{key}" in header
    }
    return Acquisition.from_columns(
        **columns | _frame_labels(header, count) | _gradients(header, count)
    )


def _frame_labels(header: Mapping[str, Any], count: int) -> dict[str, list[float]]:
    """The values of the parameter that identifies the frames, in the units of `ScanParameters`."""
    # A tag such as "AcquisitionTime+ImagePositionPatient" labels the frames by its first part.
    tag = header.get("MultiVolume.FrameIdentifyingDICOMTagName", "").partition("+")[0]
    labels = header.get("MultiVolume.FrameLabels", "").split(",")
    # Slicer prefixes the b-value with the vendor, as in "Siemens.B-value".
    is_b_value = tag.endswith("B-value")
    kind = "time" if tag in _FRAME_TIMES else "b_value" if is_b_value else _PARAMETERS.get(tag)
    if kind is None or len(labels) != count:
        return {}
    values = np.array(labels, float)
    if tag == "GE.B-value":
        values %= 1e9  # GE adds multiples of 10⁹ to it.
    unit = header.get("MultiVolume.FrameIdentifyingDICOMTagUnits", "")
    # Without a unit, Slicer gives every time in milliseconds.
    factor = conversion_factor(unit, kind) or (1e-3 if kind == "time" else 1)
    columns = {kind: (factor * values).round(9).tolist()}
    if tag == "TriggerTime":
        columns["trigger_time"] = (1000 * factor * values).tolist()
    return columns


def _gradients(header: Mapping[str, Any], count: int) -> dict[str, list[Any]]:
    gradients = [header.get(f"DWMRI_gradient_{i:04}", "").split() for i in range(count)]
    if "DWMRI_b-value" not in header or not all(gradients):
        return {}
    vectors = np.array(gradients, float)
    # The longest gradient vector has the stated b-value, and b scales with the squared length.
    lengths = np.linalg.norm(vectors, axis=1)
    b_values = float(header["DWMRI_b-value"]) * (lengths / (lengths.max() or 1)) ** 2
    directions = (vectors / np.maximum(lengths, 1e-9)[:, None]).round(4).tolist()
    return {"b_value": b_values.round(1).tolist(), "direction": [*map(tuple, directions)]}
