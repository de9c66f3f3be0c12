"""The signal equations of T1-weighted sequences, and which of them a scan needs.

With a contrast agent, R1 = 1 / T10 + r1 C, where T10 is the T1 before the agent arrives. Times are
in ms, the relaxivity r1 is in 1/mM/s and C is in mM. E1 is exp(-TR R1), and E10 is E1 at C = 0.
"""

from typing import Any

import numpy as np

from bss_gui.core.acquisition import BALANCED, FAT_SUPPRESSED, SATURATION_RECOVERY, Acquisition
from bss_gui.methods.quantities.concentration import Contrast
from bss_gui.methods.quantities.constants import SATURATION, SPOILED, Constants
from bss_gui.methods.quantities.estimates import VoxelParameters
from bss_gui.methods.quantities.signal_model import FitOptions

# Scanners write the delay after any preparation pulse as the inversion time. A delay below this
# range (ms) belongs to a pulse that inverts only fat, and one above it to an inversion recovery.
MIN_SATURATION_DELAY, MAX_SATURATION_DELAY = 40.0, 300.0
# In ms. A gradient echo with a longer TR has no T1 weighting, so it is the time for a whole volume.
MAX_GRADIENT_ECHO_TR = 1000.0


class T1Contrast(Contrast):
    """The steady state of a spoiled gradient echo (SPGR), or a saturation recovery."""

    is_absolute, darkens = True, False

    def from_ratios(
        self, ratios: np.ndarray, constants: Constants, voxels: VoxelParameters
    ) -> np.ndarray:
        r10, radians, tr = _spgr_parameters(constants, voxels)
        e10, cosine = np.exp(-tr * r10), np.cos(radians)
        # This is the signal as a fraction of its limit for a T1 of 0, so it must be below 1.
        signal = ratios * ((1 - e10) / (1 - cosine * e10))
        e10_over_e1 = np.where(signal < 1, e10 * (1 - cosine * signal) / (1 - signal), np.nan)
        return np.log(e10_over_e1) * (1000 / (tr * constants.relaxivity))

    def to_ratios(
        self, concentration: np.ndarray, constants: Constants, voxels: VoxelParameters
    ) -> np.ndarray:
        r10, radians, tr = _spgr_parameters(constants, voxels)
        r1 = r10 + constants.relaxivity * concentration / 1000
        return spgr_signal(r1, radians, tr) / spgr_signal(r10, radians, tr)


def _spgr_parameters(
    constants: Constants, voxels: VoxelParameters
) -> tuple[np.ndarray, np.ndarray, float]:
    """R1 before the contrast agent arrives, the actual flip angle in radians, and TR."""
    tr, degrees = constants.repetition_time, constants.flip_angle
    if constants.sequence == SATURATION:
        # S = S0 (1 - exp(-delay R1)) is the SPGR equation for 90° pulses that are `delay` apart.
        tr, degrees = constants.saturation_delay, 90
    assert tr and degrees
    t10 = np.asarray(constants.t10) if voxels.t10 is None else voxels.t10
    return 1 / t10, np.radians(degrees) * (1 if voxels.b1 is None else voxels.b1), tr


def sequence_in_files(acquisition: Acquisition) -> dict[str, Any]:
    """The constants `sequence` and `saturation_delay`, as far as the files determine them."""
    delay, sequence = _preparation_delay(acquisition), acquisition.constant("sequence")
    constants = {"saturation_delay": delay} if delay else {}
    if unsupported_sequence(acquisition):
        return constants
    if delay or acquisition.constant("variant") == SATURATION_RECOVERY:
        return constants | {"sequence": SATURATION}
    if sequence == "spin echo":
        # Each 90° excitation saturates the tissue, which then recovers for one TR.
        return {"sequence": SATURATION, "saturation_delay": excitation_tr(acquisition)}
    return {"sequence": SPOILED} if sequence else {}


def unsupported_sequence(acquisition: Acquisition) -> str:
    """Describe the files' sequence if there is no signal equation for it, or else return ""."""
    delay, variant = _preparation_delay(acquisition), acquisition.constant("variant")
    if delay > MAX_SATURATION_DELAY and variant != SATURATION_RECOVERY:
        return f"an inversion recovery with an inversion time of {delay:g} ms"
    return "a balanced steady-state sequence" if variant == BALANCED and not delay else ""


def _preparation_delay(acquisition: Acquisition) -> float:
    """The time from a pulse that prepares the water signal to the readout, or 0 if it has none."""
    delay = float(np.median(acquisition.values("inversion_time") or 0))
    variant = acquisition.constant("variant")
    if variant == SATURATION_RECOVERY:
        return delay
    return 0.0 if variant == FAT_SUPPRESSED or delay < MIN_SATURATION_DELAY else delay


def excitation_tr(acquisition: Acquisition) -> float | None:
    """The median TR in ms, or None if it is unknown or is really the time between volumes.

    BIDS and some scanners use the same field for both.
    """
    if not (values := acquisition.values("repetition_time")):
        return None
    tr, times = float(np.median(values)), acquisition.values("time")
    # Frame times are in seconds, so this tests whether TR exceeds half the frame interval.
    if times and acquisition.axis_kind == "time" and tr > 500 * np.median(np.diff(np.sort(times))):
        return None
    is_spin_echo = acquisition.constant("sequence") == "spin echo"
    return tr if tr > 0 and (is_spin_echo or tr <= MAX_GRADIENT_ECHO_TR) else None


def spgr_signal(
    r1: np.ndarray, radians: np.ndarray, repetition_time: float | np.ndarray
) -> np.ndarray:
    """The steady-state signal of a spoiled gradient echo, with R1 in 1/ms and TR in ms."""
    e1 = np.exp(-repetition_time * r1)
    return np.sin(radians) * (1 - e1) / (1 - np.cos(radians) * e1)


def b1_text(options: FitOptions) -> str:
    return f"Flip angles were {'' if options.has_b1_map else 'not '}corrected for B1."
