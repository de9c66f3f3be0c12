"""Channels of a recording that are not mixtures, such as triggers.

They are kept out of the analysis, and are copied unchanged into a cleaned recording.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import TRIGGER_ROLES, Choice, LoadOptions
from bss_gui.core.sample_axis import Event

HEADER_KEY = "auxiliary"  # The key in `Origin.header` under which these channels are kept.
_TRIGGER_NAME = re.compile(
    r"(?<![a-z])(status|trig(gers?)?|trg|sti(m(ulus)?)?|mark(ers?)?|mrk|events?|ttl|sync|di?n"
    r"|digital)(?![a-z])",
    re.IGNORECASE,
)
# In a trigger channel, at least this fraction of the samples equal the one before, which is rare in
# a noisy signal. Less evidence is needed if the channel is named like a trigger.
_MIN_REPEATS_IF_NAMED, _MIN_REPEATS = 0.7, 0.9
_MIN_SAMPLES = 100  # A shorter table is unlikely to be a recording.


@dataclass(frozen=True, eq=False)
class AuxiliaryChannel:
    name: str
    unit: str
    values: np.ndarray
    relative_rate: Fraction = Fraction(1)  # Its sampling rate divided by that of the mixtures.


def auxiliary_channels(data: Dataset) -> tuple[AuxiliaryChannel, ...]:
    return data.origin.header.get(HEADER_KEY, ())


def with_auxiliary(data: Dataset, channel: AuxiliaryChannel, reason: str) -> Dataset:
    """Attach a channel to a recording, and list it among the things that were not opened."""
    return data.with_origin(
        header={**data.origin.header, HEADER_KEY: (*auxiliary_channels(data), channel)},
        skipped=(*data.origin.skipped, f"{channel.name}: {reason}"),
    )


def with_triggers_as_events(data: Dataset, options: LoadOptions) -> Dataset:
    """Convert trigger channels to events, unless the options ask to open them as channels."""
    # In a table of spectra or signatures, a column of mostly zeros may well be called "Marker".
    if data.n_samples < _MIN_SAMPLES or data.sample_axis.unit not in ("", "s"):
        return data
    triggers = [i for i in range(data.n_channels) if _is_trigger(data, i)]
    if not 0 < len(triggers) < data.n_channels:
        return data
    role = options.triggers or ("channels" if options.component == "all" else "events")
    offer = Choice.among("triggers", "How should the triggers be opened?", TRIGGER_ROLES, role)
    data = data.with_origin(offers=(*data.origin.offers, offer))
    if role == "channels":
        return data
    recording = data.with_channels([i for i in range(data.n_channels) if i not in triggers])
    for i in triggers:
        codes, name = _trigger_codes(data, i), data.channel_names[i]
        unit = data.channel_units[i] if data.channel_units else ""
        recording = with_auxiliary(
            recording, AuxiliaryChannel(name, unit, codes), "triggers, not a signal"
        )
        if rate := options.sample_rate or data.sample_rate:
            prefix = f"{name}/" if len(triggers) > 1 else ""
            recording = with_events(recording, trigger_events(codes, rate, data.start_time, prefix))
    return recording


def trigger_events(
    codes: np.ndarray, rate: float, start_time: float = 0, prefix: str = ""
) -> list[Event]:
    """An event, labelled with its code, wherever the channel changes to other than its idle value.

    A channel that never reads 0 has lines that are held high, and is idle at its first value.
    """
    idle = 0 if (codes == 0).any() else codes[0]
    onsets = np.flatnonzero((np.diff(codes, prepend=idle) != 0) & (codes != idle))
    return [Event(start_time + i / rate, 0, f"{prefix}{codes[i]:.8g}") for i in onsets.tolist()]


def with_events(data: Dataset, events: Sequence[Event]) -> Dataset:
    """Add the events that the recording does not have yet, and keep all in order of time."""

    def key(event: Event) -> tuple[int, str]:
        return round(data.sample_axis.sample_at(event.onset)), event.label

    known = set(map(key, data.events))
    merged = [*data.events, *(event for event in events if key(event) not in known)]
    return replace(data, events=tuple(sorted(merged, key=lambda event: event.onset)))


def _is_trigger(data: Dataset, channel: int) -> bool:
    """Whether a channel moves in steps, and has a trigger's name or no unit where others do."""
    is_named = _TRIGGER_NAME.search(data.channel_names[channel]) is not None
    units = data.channel_units
    if not is_named and not (units and not units[channel] and any(units)):
        return False
    values = np.nan_to_num(data.stored[channel])  # In a table, the cells between codes are empty.
    repeated_fraction = np.count_nonzero(values[1:] == values[:-1]) / max(len(values) - 1, 1)
    if repeated_fraction < (_MIN_REPEATS_IF_NAMED if is_named else _MIN_REPEATS):
        return False
    if repeated_fraction == 1:  # Only its name tells an unused trigger from a dead electrode.
        return is_named
    # A peak on a flat baseline repeats too, but it has neither plateaus nor integer values.
    changes = np.flatnonzero(np.diff(values))
    # With plateaus, at most half of the changes are followed at once by another.
    has_plateaus = 2 * np.count_nonzero(np.diff(changes) == 1) <= len(changes)
    return bool(has_plateaus or not (_trigger_codes(data, channel) % 1).any())


def _trigger_codes(data: Dataset, channel: int) -> np.ndarray:
    """The channel's values, rounded if they are integers to within the quantisation step."""
    values = np.nan_to_num(data.read(channel, dtype=float))
    step = 0 if data.slopes is None else abs(data.slopes[channel, 0])
    rounded = np.rint(values) + 0  # Adding zero turns -0 into 0.
    tolerance = min(step, 0.1) + 1e-4  # Without the cap, a coarse step would admit any values.
    return rounded if np.abs(values - rounded).max() <= tolerance else values
