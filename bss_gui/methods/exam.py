"""Recognising MRI data, and among it the multi-contrast exam."""

from bss_gui.core.dataset import Dataset

_MRI_PARAMETERS = "echo_time", "inversion_time", "repetition_time", "flip_angle", "b_value"


def is_mri(data: Dataset) -> bool:
    """Whether the data has a scanner's geometry or MRI acquisition parameters."""
    if data.affine is not None and data.oriented:
        return True
    first = data.acquisition.channels[0]
    return any(getattr(first, name) is not None for name in _MRI_PARAMETERS)


def is_exam(data: Dataset) -> bool:
    """Whether the channels are unlike MRI contrasts, such as T1w, T2w and FLAIR."""
    return not data.is_signal and data.acquisition.is_series is False and is_mri(data)
