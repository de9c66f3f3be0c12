"""What a model assumes, or takes from the files. All of it is shown, editable and reported."""

from dataclasses import dataclass

from bss_gui.core.settings import setting


@dataclass(frozen=True)
class Constants:
    repetition_time: float | None = setting(
        None,
        "Repetition time (ms)",
        "TR of the sequence, which is not the time between frames. By default, the files'.",
        low=0.5,
        high=30_000,
    )
    flip_angle: float | None = setting(
        None, "Flip angle (°)", "Of the sequence. By default, the files'.", low=0.5, high=90
    )
    echo_time: float | None = setting(
        None, "Echo time (ms)", "Of the sequence. By default, the files'.", low=0.5, high=1000
    )
    t10: float = setting(
        1200.0, "Tissue T1 (ms)", "Before the contrast agent arrives.", low=20, high=10_000
    )
    blood_t1: float = setting(
        1600.0, "Blood T1 (ms)", "Before the contrast agent arrives.", low=20, high=10_000
    )
    relaxivity: float = setting(
        4.5, "Relaxivity (1/mM/s)", "r1 of the contrast agent.", low=0.01, high=1000
    )
    haematocrit: float = setting(
        0.42, "Haematocrit", "The share of blood that is cells, from 0 to 1.", low=0, high=0.9
    )
    dose: float = setting(
        0.1,
        "Dose (mmol/kg)",
        "Parker's curve is scaled to it, and an artery in the images is checked against it.",
        low=0.001,
        high=1,
    )
    baseline_frames: int | None = setting(
        None,
        "Baseline frames",
        "How many frames come before the contrast agent. By default they are counted.",
        low=1,
    )
    delay: float | None = setting(
        None,
        "Delay (s)",
        "From the artery to the tissue. By default one delay is fitted for the whole scan.",
        low=-120,
        high=120,
    )
    fit_delay: bool = setting(
        False, "Fit a delay in each voxel", "Slower and noisier, but follows late tissue."
    )
    is_concentration: bool = setting(
        False, "Values are already concentrations", "They are in mM, and are not converted."
    )
    transit_shape: float | None = setting(
        None,
        "Shape of transit times",
        "Of their gamma distribution: 1 is an exponential residue, and 50 nearly a box. By "
        "default one shape is fitted for the whole scan.",
        low=0.3,
        high=100,
    )
    look_locker: bool | None = setting(
        None,
        "Look-Locker correction",
        "For MOLLI and other scans that read several images after one inversion. By default it "
        "is applied if the recovery is deeper than an inversion alone can make it.",
    )
