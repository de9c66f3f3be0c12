"""What tells apart the frames at one position: their order, their names and their axis."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from bss_gui.core.axis import ChannelAxis
from bss_gui.io.formats.dicom.frames import DAY, Contrast, Frame

_NAMES = {
    "inversion_time": "TI {:g} ms",
    "b_value": "b {:g}",
    "echo_time": "TE {:g} ms",
    "flip_angle": "Flip {:g}°",
    "repetition_time": "TR {:g} ms",
}
_GATED_TR_RATIO = 1.5  # TR follows the heartbeat in a gated scan, which is no change of contrast.
_SIDE_EFFECT_RATIO = 1.1  # The shortest possible TE shifts a little with the flip angle.
_LONGEST_SCAN = 6 * 3600


def varying(frames: Sequence[Frame]) -> list[str]:
    """The kinds of contrast that differ on purpose among these frames."""
    columns = zip(
        Contrast._fields, zip(*{frame.contrast for frame in frames}, strict=True), strict=True
    )
    ranges = {kind: (min(values), max(values)) for kind, values in columns}
    kinds = [kind for kind, (low, high) in ranges.items() if high > low]
    low, high = ranges["repetition_time"]
    if high > low and (high < _GATED_TR_RATIO * low or "inversion_time" in kinds):
        kinds.remove("repetition_time")
    marked = [kind for kind in kinds if ranges[kind][1] > _SIDE_EFFECT_RATIO * ranges[kind][0]]
    return marked or kinds


def in_order(frames: Sequence[Frame]) -> list[int]:
    """Indices that sort by contrast, then by time, then by whatever else the scanner counted."""
    contrasts, times = _contrasts(frames), seconds(frames)

    def rank(index: int) -> tuple:
        frame = frames[index]
        rest = *_other_tags(frame), frame.file.instance or 0, frame.place
        return contrasts[index], times[index] if times else 0, rest

    return sorted(range(len(frames)), key=rank)


def seconds(frames: Sequence[Frame]) -> list[float] | None:
    """Times from the earliest frame, by a tag that tells apart all repeats of each contrast."""
    contrasts = _contrasts(frames)
    clocks = _past_midnight([frame.clock for frame in frames if frame.clock is not None])
    triggers = [frame.trigger for frame in frames if frame.trigger is not None]
    tags = [times for times in (clocks, triggers) if len(times) == len(frames)]
    # Where both tell them apart, the one that moves less is only jitter.
    tags.sort(key=lambda times: min(times) - max(times))
    if len(tags) == 2:
        tags.append([clock + trigger for clock, trigger in zip(*tags, strict=True)])
    for times in tags:
        if len(set(zip(contrasts, times, strict=True))) == len(frames):
            start = min(times)
            return [round(time - start, 4) for time in times]
    return None


def only_instances_differ(frames: Sequence[Frame]) -> bool:
    return len(set(zip(_contrasts(frames), map(_other_tags, frames), strict=True))) < len(frames)


def axis_of(frames: Sequence[Frame]) -> ChannelAxis | None:
    """The axis, if just one thing changes from channel to channel."""
    kinds = varying(frames)
    if len(frames) < 2 or len(kinds) > 1 or len({frame.kind.dixon for frame in frames}) > 1:
        return None
    if not kinds:
        times = seconds(frames)
        return ChannelAxis("time", tuple(times)) if times else None
    values = tuple(getattr(frame.contrast, kinds[0]) for frame in frames)
    # Each b-value is repeated for each direction.
    distinct = len(set(values)) == len(values) or kinds == ["b_value"]
    return ChannelAxis(kinds[0], values) if distinct else None


def names_of(frames: Sequence[Frame]) -> list[str]:
    """A name for each of these sorted frames. It is empty if there is only one."""
    kinds, times = varying(frames), seconds(frames)
    several_kinds = len({frame.kind.dixon for frame in frames}) > 1
    labels = [
        [frame.kind.dixon] * several_kinds
        + [_NAMES[kind].format(getattr(frame.contrast, kind)) for kind in kinds]
        for frame in frames
    ]
    totals, seen = Counter(map(tuple, labels)), Counter[tuple]()
    for index, label in enumerate(labels):
        if totals[key := tuple(label)] > 1:
            seen[key] += 1
            timed = times and "b_value" not in kinds
            label.append(f"{times[index]:.10g} s" if times and timed else f"image {seen[key]}")
    names = [", ".join(filter(None, label)) for label in labels]
    return [name.replace("image", "Image") if name.startswith("image") else name for name in names]


def _contrasts(frames: Sequence[Frame]) -> list[tuple]:
    kinds = varying(frames)
    return [(f.kind.dixon, *(getattr(f.contrast, kind) for kind in kinds)) for f in frames]


def _other_tags(frame: Frame) -> tuple:
    return frame.gradient, frame.counters, frame.clock or 0, frame.trigger or 0


def _past_midnight(clocks: list[float]) -> list[float]:
    """Add a day to the times after midnight, where the date is missing or does not change."""
    if not clocks or min(clocks) // DAY != max(clocks) // DAY:
        return clocks
    for early, late in pairwise(sorted(clocks)):
        if late - early > DAY - _LONGEST_SCAN:
            return [clock + DAY * (clock <= early) for clock in clocks]
    return clocks
