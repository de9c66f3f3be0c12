"""Names for channels, from what tells their records apart."""

from collections import Counter
from collections.abc import Sequence

from bss_gui.core.acquisition import ScanParameters
from bss_gui.io.channels.axis import times_of, value_of, varied

_SETTINGS = {
    "inversion_time": "TI {:g} ms",
    "b_value": "b {:g}",
    "echo_time": "TE {:g} ms",
    "flip_angle": "Flip {:g}°",
    "repetition_time": "TR {:g} ms",
    "wavelength": "{:g} nm",
}


def names_of(channels: Sequence[ScanParameters]) -> list[str]:
    """What tells each of these sorted channels from the others. A lone one gets no name."""
    kinds, times = varied(channels), times_of(channels)
    labels = [[_SETTINGS[kind].format(value_of(one, kind)) for kind in kinds] for one in channels]
    for field in ("contrast", "role"):
        words = [getattr(channel, field) or "" for channel in channels]
        for label, word in zip(labels, words if len(set(words)) > 1 else (), strict=False):
            label.insert(0, word[:1].upper() + word[1:])
    totals, seen = Counter(map(tuple, labels)), Counter[tuple]()
    moments = set(zip(map(tuple, labels), times, strict=False))
    timed = "b_value" not in kinds and len(moments) == len(labels)
    for index, label in enumerate(labels):
        if totals[key := tuple(label)] > 1:
            seen[key] += 1
            count = f"{'image' if any(label) else 'Image'} {seen[key]}"
            label.append(f"{times[index]:.10g} s" if timed else count)
    names = [", ".join(filter(None, label)) for label in labels]
    return [name or f"Image {i}" for i, name in enumerate(names, 1)] if names[1:] else names
