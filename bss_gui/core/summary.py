"""A one-line description of a dataset's channels, for the window, the console and reports."""

from bss_gui.core.dataset import Dataset
from bss_gui.core.formatting import counted

_CHANNEL_NOUNS = {
    "time": "frame",
    "inversion_time": "inversion time",
    "repetition_time": "repetition time",
    "flip_angle": "flip angle",
    "b_value": "diffusion image",
    "wavelength": "wavelength",
}


def describe_acquisition(data: Dataset) -> str:
    """For example, "12 gradient echoes, 2.4 to 28 ms; phase skipped"."""
    role, contrast = data.acquisition.constant("role"), data.acquisition.constant("contrast")
    # Magnitude images are the default, so they are not mentioned.
    image_type = {"magnitude": None, "derived": "computed by the scanner"}.get(role, role)
    parts = [_channels_text(data), contrast, image_type, _skipped_text(data)]
    return "; ".join(filter(None, parts))


def _channels_text(data: Dataset) -> str:
    acquisition = data.acquisition
    count = data.n_channels
    axis = data.axis
    is_spin_labelling = {"label", "control"} <= {channel.role for channel in acquisition.channels}
    suffix = ", label and control" if is_spin_labelling else ""
    if axis is None or count == 1:
        if acquisition.is_series is False:
            return f"{count:,} different contrasts" if count > 1 else "1 channel"
        if acquisition.is_series and not suffix:
            suffix = " of one series"
        return counted(count, "channel") + suffix
    if axis.kind == "echo_time":
        # The names of sequences, such as "spin echo", all end in "echo", whose plural is "echoes".
        sequence = acquisition.constant("sequence") or "echo"
        channels = f"{count:,} {sequence}es"
    else:
        channels = counted(count, _CHANNEL_NOUNS[axis.kind])
    # Rounding before formatting gives four significant digits without an exponent.
    low, high = (f"{float(f'{value:.4g}'):g}" for value in (min(axis.values), max(axis.values)))
    symbol = "b = " if axis.kind == "b_value" else ""
    unit = axis.unit if axis.unit == "°" else f" {axis.unit}"
    return f"{channels}, {symbol}{low} to {high}{unit}{suffix}"


def _skipped_text(data: Dataset) -> str:
    """Name the image types, such as phase, that the files contain but that were not loaded."""
    roles = [
        "computed images" if role == "derived" else role for role in data.origin.skipped_components
    ]
    text = " and ".join(filter(None, [", ".join(roles[:-1]), *roles[-1:]]))
    return f"{text} skipped" if text else ""
