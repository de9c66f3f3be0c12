"""What the fields of a sidecar say about the channels of its file."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from bss_gui.core import limits
from bss_gui.core.acquisition import Acquisition, ScanParameters
from bss_gui.core.dataset import Dataset
from bss_gui.core.event import Event
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.channels import roles
from bss_gui.io.channels.axis import times_of
from bss_gui.io.channels.grouping import Step
from bss_gui.io.channels.timing import SHORTEST_FRAME, elapsed
from bss_gui.io.discovery.reading import with_note
from bss_gui.io.discovery.sidecars import PARAMETER_KEYS, Sidecar

Fields = Mapping[str, Any]

_VOLUME_ROLES = {"label": "label", "control": "control", "deltam": "derived", "cbf": "derived"}
_PROTOCOL_KEYS = ("ScanningSequence", "MRAcquisitionType", "ReconMatrixPE", "SliceThickness")
# Scans whose volumes are no time series, as BIDS and the scanners' protocols name them.
_UNTIMED = re.compile(
    r"(?<![a-z])(dwi|dti|dki|ivim|diffusion|ep2d_diff|tracew|mese|megre|echoes|vfa|irt1"
    r"|(sh)?molli|sasha|cest)(?![a-z])",
    re.IGNORECASE,
)


def described(
    data: Dataset, sidecar: Sidecar, start: float | None, options: LoadOptions
) -> Dataset:
    """With the sidecar's facts over those of the file. `start` is its time within its set."""
    count, loose = data.n_channels, sidecar.loose
    if loose and len(loose.fields["b_values"]) == count > 1 and not data.is_signal:
        sidecar = replace(sidecar, fields={**sidecar.fields, **loose.fields})
        data = replace(data, origin=replace(data.origin, files=data.origin.files + loose.files))
    fields = sidecar.fields
    words = f"{sidecar.stem} {fields.get('SeriesDescription')} {fields.get('ImageType')}"
    # Only NIfTI and MINC have a step that is written whether or not the volumes are frames.
    has_step = data.origin.format in ("NIfTI", "MINC") and options.axis_kind != "time"
    is_untimed = has_step and count > 1 and _UNTIMED.search(words)
    if not fields and sidecar.role == "magnitude" and not is_untimed:
        return data
    times = [None] * count if is_untimed else _frame_times(data, fields, options)
    record = data.acquisition.with_values("time", times)
    record = _with_fields(record, sidecar)
    if start is not None:
        own = times_of(record.channels) or ([0.0] if count == 1 else [])
        record = record.with_values("time", [start + t - own[0] for t in own] or [None] * count)
    if len(fields.get("b_values", [0] * count)) != count:
        record = record.with_values("time", [None] * count)
        note = f"The .bval file has {len(fields['b_values'])} b-values for {count} volumes."
        data = with_note(data, f"{note} They are not used.")
    events = _events(fields.get("events", ()), data.start_time) if data.is_signal else ()
    return replace(data, acquisition=record, events=events or data.events)


@lru_cache(maxsize=limits.MAX_CHANNELS)
def outline(sidecar: Sidecar) -> tuple[ScanParameters, ...]:
    """The channels of a file that is not read yet, as far as its sidecar shows them."""
    count = len(sidecar.fields.get("b_values", ())) or 1
    return _with_fields(Acquisition((ScanParameters(),) * count), sidecar).channels


def start_times(sidecars: Sequence[Sidecar]) -> list[float] | None:
    """Seconds from the earliest of these files."""
    clocks, triggers = zip(*(_clock_and_trigger(one.fields) for one in sidecars), strict=True)
    firsts = [outline(sidecar)[0] for sidecar in sidecars]
    return elapsed(firsts, clocks, triggers if any(triggers) else ())


def step_of(sidecar: Sidecar, name: str) -> Step:
    fields = sidecar.fields
    axes = np.abs(_numbers(fields.get("ImageOrientationPatientDICOM"))).round()
    bids_suffix = sidecar.stem.rpartition("_")[2] if sidecar.stem.startswith("sub-") else ""
    protocol = *(str(fields.get(key)) for key in _PROTOCOL_KEYS), str(axes), bids_suffix
    clock, trigger = _clock_and_trigger(fields)
    time = None if clock is None and not trigger else (clock or 0) + trigger
    channels = [replace(channel, time=time) for channel in outline(sidecar)]
    return Step(protocol, str(fields.get("SeriesDescription", name)), channels)


def philips_factors(sidecars: Sequence[Sidecar], slopes: np.ndarray | None) -> np.ndarray | None:
    """Factors that make Philips series comparable, if they were saved with display scaling."""
    rescale, private = (
        np.concatenate([_numbers(sidecar.fields.get(key)) for sidecar in sidecars])
        for key in ("PhilipsRescaleSlope", "PhilipsScaleSlope")
    )
    if slopes is None or slopes.shape != (len(rescale), 1) or not (rescale * private > 0).all():
        return None
    factors = 1 / (rescale * private)
    as_displayed = np.allclose(slopes[:, 0], rescale, rtol=1e-4)
    return factors[:, None] if as_displayed and np.ptp(factors) > 1e-4 * factors[0] else None


def _with_fields(record: Acquisition, sidecar: Sidecar) -> Acquisition:
    fields, count = sidecar.fields, len(record.channels)
    for key, kind, factor in (entry for entry in PARAMETER_KEYS[::-1] if entry[0] in fields):
        values = _numbers(fields[key])
        # A list that was typed in by hand is often in milliseconds. No train starts after 1 s.
        values *= 1 if kind == "echo_time" and len(values) > 1 and values.min() >= 1 else factor
        is_shared = len(values) == 1 and key != "b_values"
        if (is_shared or len(values) == count) and np.isfinite(values).all():
            record = record.with_values(kind, np.broadcast_to(values.round(6), count).tolist())
    if len(fields.get("directions", ())) == count:
        record = record.with_values("direction", fields["directions"])
    types = [row.get("volume_type", "") for row in fields.get("volume_types", ())]
    types = types if len(types) == count else [""] * count
    words = fields.get("ImageType")
    dixon = roles.image_type([*map(str, words)]).dixon if isinstance(words, list) else None
    sequence = roles.sequence_of(str(fields.get("ScanningSequence")))
    contrast = dixon or ("MT" if fields.get("MTState") is True else None)
    channels = [
        replace(
            one,
            role=_VOLUME_ROLES.get(kind, sidecar.role),
            sequence=sequence,
            contrast="M0" if kind == "m0scan" else contrast,
        )
        for one, kind in zip(record.channels, types, strict=True)
    ]
    return replace(record, channels=tuple(channels))


def _frame_times(data: Dataset, fields: Fields, options: LoadOptions) -> Sequence[float | None]:
    """Converters copy TR into the header as the frame time, whatever the volumes differ in."""
    count, times = data.n_channels, times_of(data.acquisition.channels)
    repetition = _numbers(fields.get("RepetitionTime"))[0].item()
    if count == 1 or not repetition > 0:
        return times or [None] * count
    # A step of exactly 1 is the header's default.
    if times and not any(
        math.isclose(times[1] - times[0], s, rel_tol=1e-3) for s in (repetition, 1)
    ):
        return times
    if options.axis_kind == "time" or _is_volume_time(repetition, fields):
        return [round(index * repetition, 9) for index in range(count)]
    return [None] * count


def _is_volume_time(repetition: float, fields: Fields) -> bool:
    """Only echo-planar scans take a whole volume in one TR. Philips calls them gradient echo."""
    sequence = set(re.findall("[A-Z]+", str(fields.get("ScanningSequence", ""))))
    if "IR" in sequence or _numbers(fields.get("InversionTime"))[0] > 0:
        return False
    if _numbers(fields.get("RepetitionTimeExcitation"))[0] < repetition / 2:
        return True
    if fields.get("MRAcquisitionType") == "3D":
        return "EP" in sequence and repetition >= SHORTEST_FRAME
    return "EP" in sequence or ("SE" not in sequence and repetition >= SHORTEST_FRAME)


def _clock_and_trigger(fields: Fields) -> tuple[float | None, float]:
    """dcm2niix leaves out a trigger delay of zero."""
    time_of_day = str(fields.get("AcquisitionDateTime")).partition("T")[2]
    clock = _numbers(fields.get("AcquisitionTime", time_of_day))[0].item()
    trigger = _numbers(fields.get("TriggerDelayTime", fields.get("TriggerTime")))[0] / 1000
    return clock if math.isfinite(clock) else None, np.nan_to_num(trigger).item()


def _events(rows: Sequence[Mapping[str, str]], start: float) -> tuple[Event, ...]:
    events = []
    for row in rows:
        with suppress(KeyError, TypeError, ValueError):  # BIDS writes n/a for what is unknown.
            duration = float(row.get("duration", "0").replace("n/a", "0"))
            label = row.get("trial_type") or row.get("value") or "Event"
            events.append(Event(start + float(row["onset"]), duration, label))
    return tuple(event for event in events if math.isfinite(event.onset + event.duration))


def _numbers(value: Any) -> np.ndarray:
    """A number, a list of them or a time of day. Anything else is not a number."""
    if isinstance(value, str) and (clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", value)):
        value = np.dot([float(part) for part in clock.groups()], [3600, 60, 1])
    items = value if isinstance(value, list) and value else [value]
    return np.array([item if isinstance(item, int | float) else math.nan for item in items], float)
