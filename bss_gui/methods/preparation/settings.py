"""What may be done to the data before it is separated."""

from dataclasses import dataclass

from bss_gui.core.settings import setting


@dataclass(frozen=True)
class Preparation:
    leave_out: tuple[int, ...] = setting(
        (), "Leave out channels", "Channels to ignore, counted from 1.", low=1
    )
    correct_motion: bool | None = setting(
        None,
        "Correct motion",
        "Line the frames up, as when the subject breathed or moved. By default this is done if "
        "movement is seen and the frames then agree better.",
        only_for="images",
    )
    dark_level: float | None = setting(
        None,
        "Dark level",
        "Subtract this value, which the detector reads with no signal; 0 subtracts nothing. By "
        "default it is measured where the images are dark and flat.",
        only_for="intensities",
    )
    equalise_gains: bool | None = setting(
        None,
        "Equalise channels",
        "Scale all channels to the same brightness. By default channels in unequal units are "
        "weighted for the fit only, so that signatures keep the data's units.",
        only_for="intensities",
    )
    photon_noise: bool | None = setting(
        None,
        "Photon noise",
        "Allow for noise that grows with the signal, as in dim microscope images. By default "
        "this is done if such noise is seen.",
        only_for="images",
    )
    baseline_frames: int = setting(
        0,
        "Subtract baseline frames",
        "Subtract the mean of this many first frames, such as those before a contrast agent.",
        low=0,
        only_for="intensities",
    )
    high_pass: float | None = setting(
        None,
        "High-pass (Hz)",
        "Remove drift below this frequency.",
        low=0,
        only_for="recordings",
        unset="Off",
    )
    low_pass: float | None = setting(
        None,
        "Low-pass (Hz)",
        "Remove what lies above this frequency.",
        low=0,
        only_for="recordings",
        unset="Off",
    )
    notch: tuple[float, ...] | None = setting(
        None,
        "Notch (Hz)",
        "Remove mains hum at these frequencies, such as 50, or 60 and 120.",
        low=0,
        only_for="recordings",
        unset="Off",
    )
    denoise: bool = setting(
        False,
        "Denoise the maps",
        "Smooth noise away while keeping edges. Fine detail may blur.",
        only_for="intensities",
    )
