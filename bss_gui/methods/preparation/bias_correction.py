"""The preparation step that decides which channels have a bias field, and removes it."""

from dataclasses import replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import BiasFields
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.methods.exam import is_exam, is_quantitative
from bss_gui.methods.preparation import bias_field

TOPIC = "Bias field"
# Data of unknown kind with more channels than this is a series or a spectrum, not a set of scans.
MAX_UNKNOWN_CHANNELS = 8


def estimate_bias(data: Dataset, loaded: Dataset, requested: bool | None) -> BiasFields | None:
    """The fields to remove from the aligned `data`, or None if there are none.

    The channels of a series share one field, which only scales its maps, and correcting each on
    its own would distort the curves. So a series is corrected only on request, by a common field.
    """
    if requested and data.is_signal:
        raise BssError("Bias correction is for images, and this is a signal. Separate without it.")
    if requested is False or data.is_signal:
        return None
    if requested and data.acquisition.is_series:
        fields = _common_field(data)
    elif requested or is_exam(loaded):
        quantitative_channels = [
            channel for channel in range(data.n_channels) if is_quantitative(data, channel)
        ]
        fields = bias_field.estimate_bias_fields(
            data.values, data.spacing, exclude=quantitative_channels
        )
    elif data.acquisition.is_series is None and 2 < data.n_channels <= MAX_UNKNOWN_CHANNELS:
        if any(data.acquisition.values(name) for name in ("echo_time", "time", "wavelength")):
            return None
        values = data.values
        if not bias_field.may_improve(values, data.spacing):
            return None
        fields = bias_field.estimate_bias_fields(values, data.spacing)
        if not (fields.coefficients.any() and bias_field.clearly_improves(values, fields)):
            return None
    else:
        return None
    return fields if fields.coefficients.any() else None


def apply_bias(data: Dataset, fields: BiasFields) -> Dataset:
    stored = bias_field.remove_bias_fields(data.values, fields)
    return replace(data, stored=stored, slopes=None, intercepts=None, native_images=())


def bias_check(fields: BiasFields, data: Dataset) -> Check:
    """Report the range of each field that was removed."""
    percentages = 100 * np.expm1(fields.limits)
    # The channels of a series share one field, so its range is given only once.
    names = ("all channels",) if data.acquisition.is_series else data.channel_names
    ranges = [
        f"{name} ({low:+.0f}% to {high:+.0f}%)".replace("(-", "(−")
        for name, (low, high) in zip(names, percentages, strict=False)
        if low or high
    ]
    return Check(TOPIC, "good", f"A smooth bias field was removed from {', '.join(ranges)}.")


def _common_field(data: Dataset) -> BiasFields:
    mean = sum(data.read(channel) for channel in range(data.n_channels)) / data.n_channels
    fields = bias_field.estimate_bias_fields(np.asarray(mean)[None], data.spacing)
    return replace(
        fields,
        coefficients=fields.coefficients.repeat(data.n_channels, 0),
        limits=fields.limits.repeat(data.n_channels, 0),
    )
