"""Interpreting the fields of a sidecar as acquisition parameters, frame times and events."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from bss_gui.core import limits
from bss_gui.core.acquisition import Acquisition, ScanParameters
from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.channels import roles
from bss_gui.io.channels.axis import times_of
from bss_gui.io.channels.grouping import ScanSummary
from bss_gui.io.channels.sequences import variant_of
from bss_gui.io.channels.timing import MIN_FRAME_INTERVAL, elapsed_times
from bss_gui.io.discovery.sidecars import PARAMETER_KEYS, Sidecar, bids_collection, stated_type
from bss_gui.io.recording_tables import with_tables

Fields = Mapping[str, Any]

# The role of each volume type in the aslcontext table of a BIDS arterial spin labelling scan.
_VOLUME_ROLES = {"label": "label", "control": "control", "deltam": "derived", "cbf": "derived"}
# The files of one measurement have the same values for these keys.
_PROTOCOL_KEYS = ("ScanningSequence", "MRAcquisitionType", "ReconMatrixPE", "SliceThickness")
_LENGTH_TOLERANCE = 0.02  # Unit vectors that were rounded to two decimals are this far from 1.
# The names that BIDS and scanner protocols give to scans whose volumes are not a time series.
_UNTIMED = re.compile(
    r"(?<![a-z])(dwi|dti|dki|ivim|diffusion|ep2d_diff|tracew|mese|megre|echoes|vfa|irt1"
    r"|(sh)?molli|sasha|cest)(?![a-z])",
    re.IGNORECASE,
)


def apply_sidecar(
    data: Dataset, sidecar: Sidecar, start_time: float | None, options: LoadOptions
) -> Dataset:
    """Return the data with the sidecar's parameters, which override those of the file's header.

    `start_time` is the file's acquisition time in seconds from the first file of its set, if known.
    """
    count, unmatched = data.n_channels, sidecar.unmatched_b_values
    if unmatched and len(unmatched.fields["b_values"]) == count > 1 and not data.is_signal:
        sidecar = replace(sidecar, fields={**sidecar.fields, **unmatched.fields})
        data = data.with_origin(files=data.origin.files + unmatched.files)
    fields = sidecar.fields
    description = f"{sidecar.stem} {sidecar.description} {fields.get('ImageType')}"
    # NIfTI and MINC headers have a time step whether or not the volumes are time points.
    has_time_step = data.origin.format in ("NIfTI", "MINC") and options.axis_kind != "time"
    is_untimed = has_time_step and count > 1 and _UNTIMED.search(description)
    if not fields and sidecar.role == "magnitude" and not is_untimed:
        return data
    times = [None] * count if is_untimed else _frame_times(data, fields, options)
    acquisition = _with_fields(data.acquisition.with_values("time", times), sidecar)
    if start_time is not None:
        frame_times = times_of(acquisition.channels) or ([0.0] if count == 1 else [])
        acquisition = acquisition.with_values(
            "time", [start_time + t - frame_times[0] for t in frame_times] or [None] * count
        )
    if len(fields.get("b_values", [0] * count)) != count:
        acquisition = acquisition.with_values("time", [None] * count)
        note = f"The .bval file has {len(fields['b_values'])} b-values for {count} volumes."
        data = data.with_note(f"{note} They are not used.")
    return with_tables(replace(data, acquisition=acquisition), fields)


@lru_cache(maxsize=limits.MAX_CHANNELS)
def channel_parameters(sidecar: Sidecar) -> tuple[ScanParameters, ...]:
    """The parameters of each channel of a file, from its sidecar alone, before it is read."""
    count = len(sidecar.fields.get("b_values", ())) or 1
    return _with_fields(Acquisition((ScanParameters(),) * count), sidecar).channels


def start_times(sidecars: Sequence[Sidecar]) -> list[float] | None:
    """The acquisition time of each file in seconds from the earliest, or None if unknown."""
    clocks, triggers = zip(
        *(clock_and_trigger(sidecar.fields) for sidecar in sidecars), strict=True
    )
    first_channels = [channel_parameters(sidecar)[0] for sidecar in sidecars]
    return elapsed_times(first_channels, clocks, triggers if any(triggers) else ())


def scan_summary(sidecar: Sidecar, name: str) -> ScanSummary:
    """Summarise a file for `grouping.find_measurements`, which finds the files of one series."""
    fields = sidecar.fields
    axes = np.abs(_numbers(fields.get("ImageOrientationPatientDICOM"))).round()
    bids_suffix = sidecar.stem.rpartition("_")[2] if sidecar.stem.startswith("sub-") else ""
    bids_kind = bids_collection(sidecar.stem) or bids_suffix
    # Siemens appends the b-value to the name of a diffusion sequence.
    sequence = re.sub(r"_b\d.*", "", str(fields.get("SequenceName")))
    protocol = *(str(fields.get(key)) for key in _PROTOCOL_KEYS), sequence, str(axes), bids_kind
    clock, trigger = clock_and_trigger(fields)
    time = None if clock is None and not trigger else (clock or 0) + trigger
    channels = [replace(channel, time=time) for channel in channel_parameters(sidecar)]
    return ScanSummary(protocol, str(fields.get("SeriesDescription", name)), channels)


def philips_factors(sidecars: Sequence[Sidecar], slopes: np.ndarray | None) -> np.ndarray | None:
    """Factors (channels, 1) that convert Philips' display values to floating-point values.

    Only the latter are comparable between series. Returns None if no conversion is needed.
    """
    rescale_slopes, scale_slopes = (
        np.concatenate([_numbers(sidecar.fields.get(key)) for sidecar in sidecars])
        for key in ("PhilipsRescaleSlope", "PhilipsScaleSlope")
    )
    divisors = rescale_slopes * scale_slopes
    if slopes is None or slopes.shape != (len(divisors), 1) or not (divisors > 0).all():
        return None
    factors = 1 / divisors
    # The header has the rescale slope unless the converter has already made the conversion.
    as_displayed = np.allclose(slopes[:, 0], rescale_slopes, rtol=1e-4)
    return factors[:, None] if as_displayed and np.ptp(factors) > 1e-4 * factors[0] else None


def _with_fields(acquisition: Acquisition, sidecar: Sidecar) -> Acquisition:
    fields, count = sidecar.fields, len(acquisition.channels)
    # The keys are applied in reverse, so that the first one for each parameter overrides the rest.
    for key, kind, factor in (entry for entry in PARAMETER_KEYS[::-1] if entry[0] in fields):
        values = _numbers(fields[key])
        # Echo times that were typed in by hand are often in milliseconds rather than seconds. No
        # echo train starts as late as 1 s, so such a list is not converted.
        values *= 1 if kind == "echo_time" and len(values) > 1 and values.min() >= 1 else factor
        is_shared = len(values) == 1 and key != "b_values"
        if (is_shared or len(values) == count) and np.isfinite(values).all():
            column = np.broadcast_to(values.round(6), count).tolist()
            acquisition = acquisition.with_values(kind, column)
    if len(fields.get("directions", ())) == count:
        acquisition = acquisition.with_values("direction", fields["directions"])
        acquisition = _with_scaled_shells(acquisition)
    volume_types = fields.get("volume_types", ())
    volume_types = volume_types if len(volume_types) == count else [""] * count
    sequence = roles.sequence_of(str(fields.get("ScanningSequence")))
    contrast = stated_type(fields).dixon or ("MT" if fields.get("MTState") is True else None)
    channels = [
        replace(
            channel,
            role=_VOLUME_ROLES.get(kind, sidecar.role),
            sequence=sequence,
            variant=variant_of(fields),
            contrast="M0" if kind == "m0scan" else contrast,
        )
        for channel, kind in zip(acquisition.channels, volume_types, strict=True)
    ]
    acquisition = replace(acquisition, channels=tuple(channels))
    if isinstance(contrasts := fields.get("Contrasts"), list) and len(contrasts) == count:
        return acquisition.with_values("contrast", [*map(str, contrasts)])
    return acquisition


def _with_scaled_shells(acquisition: Acquisition) -> Acquisition:
    """Apply the convention in which a gradient vector shorter than 1 stands for a lower b-value.

    Some scanners state one b-value for all shells. The true one is that times the squared length.
    """
    b_values, vectors = (
        np.array(acquisition.values(key) or ()) for key in ("b_value", "direction")
    )
    if not (len(b_values) and np.isfinite(vectors).all()):
        return acquisition
    lengths = np.linalg.norm(vectors, axis=1)
    # A zero vector marks an unweighted or trace image, whose b-value is as stated.
    weighted = (b_values > roles.MAX_UNWEIGHTED_B) & (lengths > 0)
    shortened = weighted & (lengths < 1 - _LENGTH_TOLERANCE)
    # Vectors that are longer than 1 were merely not normalised.
    if not shortened.any() or lengths.max() > 1 + _LENGTH_TOLERANCE:
        return acquisition
    # If the b-values already follow the lengths, a converter has applied the scaling.
    unscaled = b_values[weighted] / lengths[weighted] ** 2
    if np.ptp(unscaled) > 0.1 * unscaled.max():
        b_values = np.where(shortened, (b_values * lengths**2).round(1), b_values)
    vectors[shortened] /= lengths[shortened, None]
    acquisition = acquisition.with_values("b_value", b_values.tolist())
    return acquisition.with_values("direction", [*map(tuple, vectors.round(6).tolist())])


def _frame_times(data: Dataset, fields: Fields, options: LoadOptions) -> Sequence[float | None]:
    """The time of each volume in seconds, or None for each if the volumes are not time points.

    Converters write TR into the header as the frame time, whatever the volumes differ in.
    """
    count, times = data.n_channels, times_of(data.acquisition.channels)
    repetition = _numbers(fields.get("RepetitionTime"))[0].item()
    if count == 1 or not repetition > 0:
        return times or [None] * count
    # The header's time step is trusted unless it is TR or exactly 1, which is the default.
    if times and not any(
        math.isclose(times[1] - times[0], step, rel_tol=1e-3) for step in (repetition, 1)
    ):
        return times
    if options.axis_kind == "time" or _is_volume_time(repetition, fields):
        return [round(index * repetition, 9) for index in range(count)]
    return [None] * count


def _is_volume_time(repetition: float, fields: Fields) -> bool:
    """Whether TR is the time between volumes, as in echo-planar imaging.

    Philips labels echo-planar scans as gradient echo, so a long TR is accepted for those too.
    """
    sequence = set(re.findall("[A-Z]+", str(fields.get("ScanningSequence", ""))))
    if "IR" in sequence or _numbers(fields.get("InversionTime"))[0] > 0:
        return False
    # BIDS states the time between excitations separately if TR is the time between volumes.
    if _numbers(fields.get("RepetitionTimeExcitation"))[0] < repetition / 2:
        return True
    if fields.get("MRAcquisitionType") == "3D":
        return "EP" in sequence and repetition >= MIN_FRAME_INTERVAL
    return "EP" in sequence or ("SE" not in sequence and repetition >= MIN_FRAME_INTERVAL)


def clock_and_trigger(fields: Fields) -> tuple[float | None, float]:
    """The time of day and the trigger delay in seconds. dcm2niix omits a delay of zero."""
    time_of_day = str(fields.get("AcquisitionDateTime")).partition("T")[2]
    clock = _numbers(fields.get("AcquisitionTime", time_of_day))[0].item()
    trigger = _numbers(fields.get("TriggerDelayTime", fields.get("TriggerTime")))[0] / 1000
    return clock if math.isfinite(clock) else None, np.nan_to_num(trigger).item()


def _numbers(value: Any) -> np.ndarray:
    """Convert a number, a list of numbers or a time of day to an array. Anything else gives NaN."""
    if isinstance(value, str) and (clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", value)):
        value = np.dot([float(part) for part in clock.groups()], [3600, 60, 1])
    items = value if isinstance(value, list) and value else [value]
    return np.array([item if isinstance(item, int | float) else math.nan for item in items], float)
