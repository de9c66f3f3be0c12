"""The settings of the preparation, and the prepared data that every analysis starts from."""

from dataclasses import dataclass, field

import numpy as np

from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.settings import setting


@dataclass(frozen=True)
class Preparation:
    """The corrections that the user asks for. For most, None lets the program decide."""

    leave_out: tuple[int, ...] = setting(
        (), "Leave out channels", "Channels to ignore, counted from 1.", low=1
    )
    register: bool | None = setting(
        None,
        "Register contrasts",
        "Align each channel rigidly with the reference, by mutual information. By default this is "
        "done for the contrasts of an MRI exam, and those that are already aligned stay in place.",
        only_for="images",
    )
    correct_bias: bool | None = setting(
        None,
        "Correct bias fields",
        "Remove the smooth variation in brightness that the coils cause. By default this is done "
        "for the contrasts of an MRI exam that show such a field, but not for a series.",
        only_for="images",
    )
    correct_motion: bool | None = setting(
        None,
        "Correct motion",
        "Register the frames of a series in which the subject breathed or moved. By default this "
        "is done if motion is detected and the frames then agree better.",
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
        "Remove noise above this frequency.",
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

    def kept_channels(self, n_channels: int) -> list[int]:
        """The channels that are not left out, counted from 0."""
        left_out = set(self.leave_out)
        return [i for i in range(n_channels) if i + 1 not in left_out]


@dataclass(frozen=True, eq=False, kw_only=True)
class Prepared:
    """The one version of the data that separations, measurements, regions and views share.

    Attributes:
        data: The dataset as it was loaded.
        corrected: The kept channels after every correction that preserves the signal's units, such
            as motion correction and filters. Measurements, regions and views read this.
        normalised: `corrected` after gain equalisation and baseline subtraction, if either was
            asked for. Only separations read this, since a physical model needs the true signal.
        settings: What was asked for.
        corrections: What was found in the data and applied to it.
        mask: Boolean, on the grid. Analyses ignore the samples outside it.
    """

    data: Dataset
    corrected: Dataset
    normalised: Dataset
    settings: Preparation = field(default_factory=Preparation)
    corrections: Corrections = field(default_factory=Corrections)
    mask: np.ndarray | None = None

    @classmethod
    def as_loaded(cls, data: Dataset, mask: np.ndarray | None = None) -> "Prepared":
        """The data with no correction applied."""
        return cls(data=data, corrected=data, normalised=data, mask=mask)

    @property
    def kept_channels(self) -> list[int]:
        """The index in `data` of each channel of `corrected` and `normalised`."""
        return self.settings.kept_channels(self.data.n_channels)
