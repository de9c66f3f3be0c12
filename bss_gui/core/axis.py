"""The acquisition parameter that varies along the channels, such as time or echo time."""

from dataclasses import dataclass

AXIS_LABELS = {
    "time": "Time (s)",
    "echo_time": "Echo time (ms)",
    "inversion_time": "Inversion time (ms)",
    "repetition_time": "Repetition time (ms)",
    "flip_angle": "Flip angle (°)",
    "b_value": "b-value (s/mm²)",
    "wavelength": "Wavelength (nm)",
}


@dataclass(frozen=True)
class ChannelAxis:
    """One value for each channel, in the unit that `AXIS_LABELS` gives for the kind."""

    kind: str
    values: tuple[float, ...]

    @property
    def label(self) -> str:
        return AXIS_LABELS[self.kind]

    @property
    def unit(self) -> str:
        return self.label.partition("(")[2].rstrip(")")
