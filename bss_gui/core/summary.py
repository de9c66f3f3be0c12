"""What was scanned, in one line."""

from bss_gui.core.dataset import Dataset
from bss_gui.core.words import counted

_STEPS = {
    "time": "frame",
    "inversion_time": "inversion time",
    "repetition_time": "repetition time",
    "flip_angle": "flip angle",
    "b_value": "diffusion image",
    "wavelength": "wavelength",
}


def what_was_found(data: Dataset) -> str:
    """Such as "12 gradient echoes, 2.4 to 28 ms; phase set aside"."""
    aside = [{"derived": "computed images"}.get(role, role) for role in data.origin.set_aside]
    listed = " and ".join(filter(None, [", ".join(aside[:-1]), *aside[-1:]]))
    role = data.acquisition.constant("role")
    opened = {"derived": "computed by the scanner", "magnitude": None}.get(role, role)
    parts = _channels(data), data.acquisition.constant("contrast"), opened
    return "; ".join(filter(None, [*parts, listed and f"{listed} set aside"]))


def _channels(data: Dataset) -> str:
    record, count, axis = data.acquisition, data.n_channels, data.axis
    roles = {channel.role for channel in record.channels}
    labelling = ", label and control" if roles >= {"label", "control"} else ""
    if axis is None or count == 1:
        if record.is_series is False:
            return f"{count:,} unlike contrasts" if count > 1 else "1 channel"
        return counted(count, "channel") + (labelling or " of one series" * bool(record.is_series))
    if axis.kind == "echo_time":
        steps = f"{count:,} {record.constant('sequence') or 'echo'}es"
    else:
        steps = counted(count, _STEPS[axis.kind])
    low, high = (f"{float(f'{end(axis.values):.4g}'):g}" for end in (min, max))
    unit = axis.unit if axis.unit == "°" else f" {axis.unit}"
    return f"{steps}, {'b = ' * (axis.kind == 'b_value')}{low} to {high}{unit}{labelling}"
