"""The constants that signal models take from the user, from the files or from the data.

They are declared together because several models share them, and because each declaration is also
a keyword, a command-line flag and a field of the dialog. A model lists those that it uses in
`SignalModel.keywords_in_use`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.settings import declared, setting

SPOILED, SATURATION = "spoiled-gradient-echo", "saturation-recovery"
# Typical values at three field strengths, which serve as defaults.
_TESLA = (1.5, 3.0, 7.0)
_TYPICAL = {
    "t10": (1000, 1200, 1700),  # Milliseconds, for soft tissue in general.
    "blood_t1": (1440, 1650, 2100),  # Milliseconds.
    # In 1/mM/s. These are the means of gadobutrol, gadoteridol and gadoterate in human plasma, from
    # P. Szomolanyi et al., Investigative Radiology 54(9), 559-564, 2019.
    "relaxivity": (4.0, 3.8, 3.3),
}
# The usual mistake for a constant: the unit that was used, and the factor that corrects it.
_MISTAKEN_UNITS = {
    **dict.fromkeys(
        ("repetition_time", "echo_time", "saturation_delay", "t10", "blood_t1"), ("seconds", 1000)
    ),
    "flip_angle": ("radians", 57.3),
    "relaxivity": ("1/mM/ms", 1000),
    "haematocrit": ("percent", 0.01),
}


@dataclass(frozen=True)
class Constants:
    sequence: str | None = setting(
        None,
        "Sequence",
        "The pulse sequence of a contrast series, which determines how signal is converted to "
        "concentration. Cardiac first-pass perfusion uses saturation recovery. By default it is "
        "read from the files, or else taken to be a spoiled gradient echo.",
        choices={SPOILED: "Spoiled gradient echo", SATURATION: "Saturation recovery"},
    )
    saturation_delay: float | None = setting(
        None,
        "Saturation delay (ms)",
        "The time from the saturation pulse to the centre of k-space. By default it is read from "
        "the files, which call it the inversion time.",
        low=5,
        high=5000,
    )
    repetition_time: float | None = setting(
        None,
        "Repetition time (ms)",
        "The TR of the sequence, which is not the time between frames. By default it is read from "
        "the files.",
        low=0.5,
        high=30_000,
    )
    flip_angle: float | None = setting(
        None,
        "Flip angle (°)",
        "The nominal flip angle of the sequence. By default it is read from the files.",
        low=0.5,
        high=90,
    )
    echo_time: float | None = setting(
        None,
        "Echo time (ms)",
        "The TE of the sequence. By default it is read from the files.",
        low=0.5,
        high=1000,
    )
    field_strength: float | None = setting(
        None,
        "Field strength (T)",
        "It sets the defaults of the tissue T1, the blood T1 and the relaxivity. By default it is "
        "read from the files.",
        low=0.05,
        high=22,
        unset="Unknown",
    )
    t10: float = setting(
        1200.0, "Tissue T1 (ms)", "The T1 of the tissue before contrast.", low=20, high=10_000
    )
    blood_t1: float = setting(
        1600.0, "Blood T1 (ms)", "The T1 of blood before contrast.", low=20, high=10_000
    )
    relaxivity: float = setting(
        4.5,
        "Relaxivity (1/mM/s)",
        "The longitudinal relaxivity, r1, of the contrast agent.",
        low=0.01,
        high=1000,
    )
    haematocrit: float = setting(
        0.42, "Haematocrit", "The volume fraction of red cells in blood.", low=0, high=0.9
    )
    dose: float = setting(
        0.1,
        "Dose (mmol/kg)",
        "The dose of contrast agent. It scales Parker's population AIF, and the peak of a measured "
        "AIF is checked against it.",
        low=0.001,
        high=1,
    )
    baseline_frames: int | None = setting(
        None,
        "Baseline frames",
        "The number of frames before the contrast agent arrives. By default it is estimated from "
        "the data.",
        low=1,
    )
    delay: float | None = setting(
        None,
        "Delay (s)",
        "The delay between the AIF and the tissue. By default one delay is fitted for the whole "
        "scan.",
        low=-120,
        high=120,
    )
    fit_delay: bool = setting(
        False,
        "Fit a delay in each voxel",
        "This is slower and noisier, but allows for tissue that the bolus reaches late.",
    )
    transit_shape: float | None = setting(
        None,
        "Shape of transit times",
        "The shape parameter of the gamma distribution of transit times: 1 gives an exponential "
        "residue function, and 50 nearly a boxcar. By default one value is fitted for the whole "
        "scan.",
        low=0.3,
        high=100,
    )
    is_concentration: bool = setting(
        False,
        "Values are already concentrations",
        "The data consists of concentrations in mM, so it is not converted.",
    )
    echo_type: str | None = setting(
        None,
        "Type of echo",
        "Spin echoes give T2, and gradient echoes give T2*. By default it is read from the files.",
        choices={"spin": "Spin echo (T2)", "gradient": "Gradient echo (T2*)"},
    )
    stimulated_echoes: bool | None = setting(
        None,
        "Stimulated-echo correction",
        "Fit a spin-echo (CPMG) train with the extended phase graph, which allows for refocusing "
        "angles below 180°. By default this is done if the first echoes show stimulated echoes.",
    )
    look_locker: bool | None = setting(
        None,
        "Look-Locker correction",
        "Correct the apparent T1 of MOLLI and other scans that acquire several images after one "
        "inversion. By default this is done if the signal typically starts further below its final "
        "value than an inversion alone can explain.",
    )


def typical_constants(tesla: float) -> dict[str, float]:
    """Values for fields of `Constants`, as a power law through the two nearest field strengths."""
    first = int(tesla > _TESLA[1])
    position = np.log(tesla / _TESLA[first]) / np.log(_TESLA[first + 1] / _TESLA[first])
    return {
        name: float(f"{values[first] * (values[first + 1] / values[first]) ** position:.3g}")
        for name, values in _TYPICAL.items()
    }


def check_constants(values: Mapping[str, Any]) -> None:
    """Raise a BssError for a constant that is out of range, but would be valid in another unit."""
    for constant in declared(Constants):
        value, mistake = values.get(constant.name), _MISTAKEN_UNITS.get(constant.name)
        if mistake and isinstance(value, int | float):
            (mistaken_unit, factor), low, high = mistake, constant.low, constant.high
            assert low is not None and high is not None
            if not low <= value <= high and low <= value * factor <= high:
                raise BssError(
                    f"{constant.label} ({constant.name}) must be from {low:g} up to "
                    f"{high:g}, not {value:g}. That value seems to be in {mistaken_unit}."
                )
