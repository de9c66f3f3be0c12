"""Recognising MRI data, and among it the multi-contrast exam."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from bss_gui.core.dataset import Dataset

_MRI_PARAMETERS = "echo_time", "inversion_time", "repetition_time", "flip_angle", "b_value"
_QUANTITATIVE = ("ADC", "FA", "CBF", "CBV", "KTRANS", "CT", "PET", "SPECT")
# The limits for recognising an exam by its values. They lie between those of 22 real exams and 30
# real series, and separate all of them. Two channels are too few to tell, and seven are a series.
UNLABELLED_CHANNEL_COUNTS = range(3, 7)
MAX_NEIGHBOUR_CORRELATION = 0.55
MIN_THIRD_COMPONENT = 0.02  # Its fraction of the variance.
SAMPLED_SLICES, SAMPLED_WIDTH, MIN_SAMPLES = 5, 80, 500
# A channel is only noise if neighbouring pixels share less than this fraction of its variance.
MIN_SIGNAL_FRACTION = 0.2
TISSUE_LEVEL = 0.3  # Of the 99th percentile. Air would make all channels correlate.

_is_exam_by_values: WeakKeyDictionary[Dataset, bool] = WeakKeyDictionary()


def is_mri(data: Dataset) -> bool:
    """Whether the data has a scanner's geometry or MRI acquisition parameters."""
    if data.affine is not None and data.oriented:
        return True
    first = data.acquisition.channels[0]
    return any(getattr(first, name) is not None for name in _MRI_PARAMETERS)


def is_exam(data: Dataset) -> bool:
    """Whether the channels are separate MRI scans of different contrast, such as T1w and FLAIR."""
    if data.is_signal or data.acquisition.is_series or not is_mri(data):
        return False
    if any(data.native_images):
        return True
    if data.acquisition.is_series is False:
        return not _is_one_sequence(data)
    is_described = any(data.acquisition.values(name) for name in (*_MRI_PARAMETERS, "time"))
    if is_described or data.n_channels not in UNLABELLED_CHANNEL_COUNTS:
        return False
    if data not in _is_exam_by_values:
        _is_exam_by_values[data] = _has_different_contrasts(data)
    return _is_exam_by_values[data]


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


def _has_different_contrasts(data: Dataset) -> bool:
    """Decide from the values alone whether a few channels are separate contrasts.

    A series changes gradually, so each channel resembles the next, and two components explain
    nearly all of a short one. Neither is true of an exam.
    """
    correlation = _tissue_correlation(data)
    if correlation is None:
        return False
    third_component = np.linalg.eigvalsh(correlation)[-3] / data.n_channels
    neighbours = np.diag(correlation, 1).mean()
    return bool(neighbours < MAX_NEIGHBOUR_CORRELATION and third_component > MIN_THIRD_COMPONENT)


def _tissue_correlation(data: Dataset) -> np.ndarray | None:
    """The channels' correlation matrix within the subject, or None if one is blank or just noise.

    Each pixel is multiplied by its neighbour rather than by itself, so that noise cancels out.
    """
    normal = int(np.argmin(data.grid))
    indices = np.unique(np.linspace(0, data.grid[normal], SAMPLED_SLICES + 2)[1:-1].astype(int))
    slices = np.stack([data.read(slice(None), *[slice(None)] * normal, i) for i in indices], 1)
    step = max(min(slices.shape[2:]) // SAMPLED_WIDTH, 1)
    slices = np.nan_to_num(slices[..., ::step, ::step], posinf=0, neginf=0)
    peaks = np.percentile(np.abs(slices), 99, axis=(1, 2, 3), keepdims=True)
    if not peaks.all():
        return None
    slices /= peaks
    brightness = slices.mean(0)
    inside = brightness > TISSUE_LEVEL * np.percentile(brightness, 99)
    pairs = inside[..., 1:] & inside[..., :-1]
    if pairs.sum() < MIN_SAMPLES:
        return None
    count = data.n_channels
    covariance = np.cov(slices[..., 1:][:, pairs], slices[..., :-1][:, pairs])
    lagged = (covariance[:count, count:] + covariance[count:, :count]) / 2
    if (np.diag(lagged) <= MIN_SIGNAL_FRACTION * np.diag(covariance)[:count]).any():
        return None
    return lagged / np.sqrt(np.outer(np.diag(lagged), np.diag(lagged)))
