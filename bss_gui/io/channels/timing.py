"""Works out the time of each image from acquisition clock times and cardiac trigger delays."""

from collections.abc import Sequence
from itertools import pairwise

from bss_gui.core.acquisition import ScanParameters

DAY = 86_400  # In seconds.
MIN_FRAME_INTERVAL = 0.3  # In seconds. A shorter TR is the time between the pulses of one image.
_MAX_SCAN_SECONDS = 6 * 3600  # No scan lasts longer, which reveals one that crossed midnight.


def elapsed_times(
    channels: Sequence[ScanParameters],
    clocks: Sequence[float | None],
    triggers: Sequence[float | None],
) -> list[float] | None:
    """Each image's time in seconds after the first, or None if they cannot be told apart.

    `clocks` are the acquisition times and `triggers` the trigger delays, both in seconds. Either of
    them or their sum is used, whichever distinguishes all the channels that have equal parameters.
    """
    if any(channel.b_value for channel in channels):
        triggers = ()  # In a gated diffusion scan, the triggers only reflect the heartbeat.
    known_times = [[time for time in times if time is not None] for times in (clocks, triggers)]
    known_times[0] = _unwrap_midnight(known_times[0])
    candidates = [times for times in known_times if len(times) == len(channels)]
    # If both distinguish the images, the one with the smaller range is only jitter.
    candidates.sort(key=lambda times: max(times) - min(times), reverse=True)
    if len(candidates) == 2:
        candidates.append([clock + trigger for clock, trigger in zip(*candidates, strict=True)])
    for times in candidates:
        if len(set(zip(channels, times, strict=True))) == len(channels):
            start = min(times)
            return [round(time - start, 4) for time in times]
    return None


def _unwrap_midnight(clocks: list[float]) -> list[float]:
    """Add a day to the times after midnight, where the date is missing or does not change."""
    if not clocks or min(clocks) // DAY != max(clocks) // DAY:
        return clocks
    for early, late in pairwise(sorted(clocks)):
        if late - early > DAY - _MAX_SCAN_SECONDS:
            return [clock + DAY if clock <= early else clock for clock in clocks]
    return clocks
