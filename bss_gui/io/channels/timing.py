"""When each image was taken, from clocks and trigger delays."""

from collections.abc import Sequence
from itertools import pairwise

from bss_gui.core.acquisition import ScanParameters

DAY = 86_400
SHORTEST_FRAME = 0.3  # Seconds. A shorter TR is that between the pulses of one image.
_LONGEST_SCAN = 6 * 3600


def elapsed(
    channels: Sequence[ScanParameters],
    clocks: Sequence[float | None],
    triggers: Sequence[float | None],
) -> list[float] | None:
    """Seconds from the earliest image, by whichever tells apart all that are otherwise alike."""
    if any(channel.b_value for channel in channels):
        triggers = ()  # In a gated diffusion scan they only follow the pulse.
    known = [[time for time in times if time is not None] for times in (clocks, triggers)]
    known[0] = _past_midnight(known[0])
    candidates = [times for times in known if len(times) == len(channels)]
    # Where both tell them apart, the one that moves less is only jitter.
    candidates.sort(key=lambda times: min(times) - max(times))
    if len(candidates) == 2:
        candidates.append([clock + trigger for clock, trigger in zip(*candidates, strict=True)])
    for times in candidates:
        if len(set(zip(channels, times, strict=True))) == len(channels):
            start = min(times)
            return [round(time - start, 4) for time in times]
    return None


def _past_midnight(clocks: list[float]) -> list[float]:
    """Add a day to the times after midnight, where the date is missing or does not change."""
    if not clocks or min(clocks) // DAY != max(clocks) // DAY:
        return clocks
    for early, late in pairwise(sorted(clocks)):
        if late - early > DAY - _LONGEST_SCAN:
            return [clock + DAY * (clock <= early) for clock in clocks]
    return clocks
