"""What may be done to the data before it is separated."""

from dataclasses import dataclass

from bss_gui.core.settings import setting


@dataclass(frozen=True)
class Preparation:
    leave_out: tuple[int, ...] = setting(
        (), "Leave out channels", "Channels to ignore, counted from 1.", low=1
    )
    correct_motion: bool = setting(
        False, "Correct motion", "Line the frames up first, as when the subject breathed or moved."
    )
    baseline_frames: int = setting(
        0,
        "Subtract baseline frames",
        "Subtract the mean of this many first frames, such as those before a contrast agent.",
        low=0,
    )
    dark_level: float = setting(
        0.0, "Dark level", "Subtract this value, which the detector reads with no signal."
    )
    equalise_gains: bool = setting(
        False, "Equalise channel gains", "Bring unrelated contrasts to the same brightness."
    )
    denoise: bool = setting(
        False, "Denoise the maps", "Smooth noise away while keeping edges. Fine detail may blur."
    )
