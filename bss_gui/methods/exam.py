"""Recognising MRI data, and among it the multi-contrast exam."""

import math

from bss_gui.core.dataset import Dataset

_MRI_PARAMETERS = "echo_time", "inversion_time", "repetition_time", "flip_angle", "b_value"
_QUANTITATIVE = ("ADC", "FA", "CBF", "CBV", "KTRANS", "CT", "PET", "SPECT")


def is_mri(data: Dataset) -> bool:
    """Whether the data has a scanner's geometry or MRI acquisition parameters."""
    if data.affine is not None and data.oriented:
        return True
    first = data.acquisition.channels[0]
    return any(getattr(first, name) is not None for name in _MRI_PARAMETERS)


def is_exam(data: Dataset) -> bool:
    """Whether the channels are separate MRI scans of unlike contrast, such as T1w and FLAIR."""
    if data.is_signal or data.acquisition.is_series or not is_mri(data):
        return False
    if any(data.native_images):
        return True
    return data.acquisition.is_series is False and not _is_one_sequence(data)


def is_quantitative(data: Dataset, channel: int) -> bool:
    """Whether the channel is a calibrated map, such as ADC, which has no bias field."""
    scan = data.acquisition.channels[channel]
    contrast = (scan.contrast or "").upper()
    return scan.role == "derived" or contrast in _QUANTITATIVE or contrast.endswith(" MAP")


def _is_one_sequence(data: Dataset) -> bool:
    """Whether one sequence was repeated over a grid of parameters, such as each TE at each TR.

    Such channels share their gain and bias field, and a signal model can be fitted to them.
    """
    channels = data.acquisition.channels
    if len({(scan.sequence, scan.contrast) for scan in channels}) > 1:
        return False
    settings = [[getattr(scan, name) for scan in channels] for name in _MRI_PARAMETERS]
    levels = [count for column in settings if (count := len(set(column))) > 1]
    combinations = set(zip(*settings, strict=True))
    return len(levels) > 1 and len(combinations) == math.prod(levels)
