"""The extended phase graph (EPG) of a Carr-Purcell-Meiboom-Gill (CPMG) spin-echo train.

A refocusing pulse of less than 180° stores part of the magnetisation along the field, from where it
returns as stimulated echoes. They add to every echo but the first, so a mono-exponential fit
overestimates T2.
"""

import numpy as np

REFERENCE = (
    "M. Weigel. Extended phase graphs: dephasing, RF pulses, and echoes - pure and simple. Journal "
    "of Magnetic Resonance Imaging 41(2), 266–295, 2015."
)
ASSUMED_T1 = 1000.0  # Milliseconds. The train hardly depends on T1 while it is much longer than T2.
MAX_ECHO_NUMBER = 256
MAX_TIMING_ERROR = 0.05  # As a fraction of the echo spacing.


def echo_numbers(echo_times: np.ndarray) -> np.ndarray | None:
    """The position of each echo in a CPMG train, counted from 1, or None if they form no train.

    In such a train, every echo time is a multiple of the echo spacing.
    """
    if (spacing := np.diff(echo_times).min()) <= 0:
        return None
    # Files round the echo times, so the spacing is refined with the last echo.
    numbers = np.rint(np.diff(echo_times, prepend=0) / spacing).cumsum()
    errors = np.abs(echo_times * numbers[-1] / echo_times[-1] - numbers)
    is_in_range = numbers[0] >= 1 and numbers[-1] <= MAX_ECHO_NUMBER
    return numbers.astype(int) if is_in_range and errors.max() < MAX_TIMING_ERROR else None


def echo_train(rates: np.ndarray, radians: float, spacing: float, count: int) -> np.ndarray:
    """The amplitudes, (rates, count), of the echoes of unit magnetisation.

    Args:
        rates: Values of R2 in 1/ms.
        radians: The refocusing angle.
        spacing: The echo spacing in ms.
        count: The number of echoes.
    """
    # Only the states of odd order are populated at the pulses, and all of them are real. Row k of
    # each array holds the order 2k + 1. Higher orders than these cannot rephase within the train.
    dephasing, rephasing, longitudinal = np.zeros((3, count // 2 + 2, len(rates)))
    half_decay, sine = np.exp(-rates * spacing / 2), np.sin(radians)
    unchanged, refocused = np.cos(radians / 2) ** 2, np.sin(radians / 2) ** 2
    dephasing[0], echoes = half_decay, []
    for _ in range(count):
        dephasing, rephasing, longitudinal = (
            unchanged * dephasing + refocused * rephasing + sine * longitudinal,
            refocused * dephasing + unchanged * rephasing - sine * longitudinal,
            sine / 2 * (rephasing - dephasing) + np.cos(radians) * longitudinal,
        )
        echoes.append(np.abs(rephasing[0]) * half_decay)
        dephasing = np.r_[rephasing[:1], dephasing[:-1]] * half_decay**2
        rephasing = np.r_[rephasing[1:], np.zeros((1, len(rates)))] * half_decay**2
        longitudinal *= np.exp(-spacing / ASSUMED_T1)
    return np.transpose(echoes)
