"""Recognises columns of times, wavelengths or sample numbers, and derives the sample axis."""

import re
from dataclasses import dataclass

import numpy as np

from bss_gui.core.sample_axis import SampleAxis, is_ordered
from bss_gui.io.channels.timing import DAY
from bss_gui.io.units import SECONDS

_TIME = re.compile(
    r"((elapsed|rel(ative)?|date) ?)?(time|timestamp|times|zeit|temps|tiempo|tempo|tijd)( in)?"
    r"( (?P<unit>\w+))?"
)
# These headers name a time or a position only if the values are monotonic. An empty one counts too.
_MAYBE_TIME = re.compile(r"(t|elapsed|date)( (?P<unit>\w+))?")
_POSITION = re.compile(
    r"(wave ?(length|number)s?|wellenlänge|lambda|λ|wl|nm|freq(uency)?|hz|ppm|m z|energy"
    r"|(raman|chemical) shift|2 ?theta|position|index|idx|samples?|frame|row|n|no|nr|id|unnamed)"
    r"( \w+){0,2}|"
)
_COUNTER = re.compile(r"count(er)?$|n?seq(uence)?( ?(no|nr|num(ber)?|id))?$|^packet|index$")
# As a fraction of the step. One dropped sample puts its neighbours half a step off a uniform grid.
_MAX_JITTER = 0.3
_COUNTER_SAMPLES = 4096  # This many samples are enough to recognise a counter.
_MIN_COUNTER_SAMPLES = 16  # In fewer samples, a signal could count up by chance.
_MIN_REGULAR_STEPS = 0.85  # The other steps of a counter may be wraparounds or dropped samples.
_MIN_FINITE_FRACTION = 0.8  # A column with more gaps than this allows is not interpolated.
# A shorter column is weak evidence of an axis, since a signal may be monotonic or even by chance.
_MIN_CONVINCING_ROWS = 20
_UNIX_TIME_2001 = 1e9  # Times above this many seconds are taken to be Unix timestamps.


@dataclass(frozen=True)
class Timing:
    """What a time column yields: a sampling rate and start or else positions, and a note."""

    sample_rate: float | None = None
    start: float = 0.0
    note: str = ""
    positions: SampleAxis | None = None  # The times, if they give no rate.


def role_by_name(name: str, values: np.ndarray, leading: bool) -> str | None:
    """Return "time" or "position" if the header says so and the values agree, or else None.

    `leading` is true if no channel comes before this column.
    """
    words = _normalise_header(name)
    if (time_match := _TIME.fullmatch(words)) and time_match["unit"] in (None, *SECONDS):
        return "time"
    may_be_time = time_match or _MAYBE_TIME.fullmatch(words) or words in SECONDS
    if not leading or not (may_be_time or _POSITION.fullmatch(words)):
        return None
    steps = np.diff(_fill_gaps(values))
    if len(steps) and ((steps > 0).all() or (steps < 0).all()):
        return "time" if may_be_time else "position"
    return None


def role_by_values(columns: np.ndarray, has_header: bool) -> tuple[str, bool]:
    """Classify the first of `columns` (columns, rows) by its values alone.

    Returns "time", "position" or "channel", and whether that is certain.
    """
    values = _fill_gaps(columns[0])
    steps = np.diff(values)
    # A header that does not name an axis suggests a channel, so overruling it takes more rows.
    if len(values) < (8 if has_header else 4) or len(columns) < 2:
        return "channel", True
    if not ((steps > 0).all() or (steps < 0).all()):
        return "channel", True
    if _uniform_rate(values * np.sign(steps[0])) is None:
        only_first_increases = (steps > 0).all() and not (np.diff(columns[1]) > 0).all()
        if has_header or len(values) < _MIN_CONVINCING_ROWS or not only_first_increases:
            return "channel", True
        return "position", False
    # If every column is a ramp, nothing marks the first one as the axis.
    if all(_uniform_rate(other) or _uniform_rate(-other) for other in columns[1:]):
        return "channel", True
    step = abs(steps).mean()
    is_numbering = step == 1 and values[0] == round(values[0])
    # Times increase and start near zero, whereas wavelengths and the like start far from it.
    like_time = steps[0] > 0 and not is_numbering and abs(values[0]) <= (100 if step < 1 else step)
    return "time" if like_time else "position", not has_header


def is_counter(values: np.ndarray, name: str = "") -> bool:
    """Whether the values count up in ones, apart from wraparounds and dropped samples.

    A column that is named like a counter may also count in other steps, or once for each packet.
    """
    head = values[:_COUNTER_SAMPLES]
    if len(head) < _MIN_COUNTER_SAMPLES or (np.nan_to_num(head) % 1).any():
        return False
    steps = np.diff(head)
    increments = steps[steps > 0]
    if _COUNTER.search(_normalise_header(name)) and len(increments) > 2 * (steps < 0).sum():
        return bool((increments == np.median(increments)).mean() > _MIN_REGULAR_STEPS)
    return bool((steps == 1).mean() > _MIN_REGULAR_STEPS)


def timing(times: np.ndarray, name: str, unit: str, is_clock: bool) -> Timing:
    """Derive the sampling rate from a time column, given its header's name and unit."""
    words, times = _normalise_header(name).split(), _fill_gaps(times)
    seconds_per_unit = SECONDS.get(_normalise_header(unit) or (words[-1] if words else ""))
    note = ""
    if is_clock:
        seconds_per_unit = 1.0
        if times[0] < DAY:  # Times of day without a date restart at midnight.
            times = np.unwrap(times, period=DAY)
    elif seconds_per_unit is None and unit:
        return Timing(
            note=f"Times are in {unit}, so the sampling rate is unknown.",
            positions=_explicit_axis(times, "Time", unit),
        )
    elif seconds_per_unit is None:
        # The size of a Unix timestamp reveals its unit, if the date is between 2001 and 2096.
        seconds_per_unit = next(
            (f for f in (1e-9, 1e-6, 1e-3) if 1 < times[0] * f / _UNIX_TIME_2001 < 4), 1.0
        )
        note = (
            "The time column has no unit, and is taken as seconds." if seconds_per_unit == 1 else ""
        )
    rate = _uniform_rate((times - times[0]) * seconds_per_unit)
    starts_at_zero = is_clock or times[0] * seconds_per_unit > _UNIX_TIME_2001
    if rate is not None:
        return Timing(rate, 0.0 if starts_at_zero else float(times[0] * seconds_per_unit), note)
    origin = times[0] if starts_at_zero else 0
    explicit_axis = _explicit_axis((times - origin) * seconds_per_unit, "Time", "s")
    reason = (
        "The times are not evenly spaced, so"
        if explicit_axis
        else "The times are out of order or incomplete, so samples are shown by their number and"
    )
    note = f"{note} {reason} there is no sampling rate. No value was changed.".lstrip()
    return Timing(note=note, positions=explicit_axis)


def positions(values: np.ndarray, name: str, unit: str) -> SampleAxis | None:
    """The axis for a column of wavelengths or similar, or None if it only numbers the rows."""
    values = _fill_gaps(values)
    counts_rows = not unit and values[0] in (0, 1) and (np.diff(values) == 1).all()
    return None if counts_rows else _explicit_axis(values, name or "Position", unit)


def _explicit_axis(values: np.ndarray, name: str, unit: str) -> SampleAxis | None:
    return SampleAxis(name, unit, values=values.astype(float)) if is_ordered(values) else None


def _fill_gaps(values: np.ndarray) -> np.ndarray:
    """Fill a few missing values linearly, so that they do not change how a column is classified."""
    is_finite = np.isfinite(values)
    if is_finite.all():
        return values
    if is_finite.mean() < _MIN_FINITE_FRACTION:
        return np.where(is_finite, values, np.nan)
    first, last = np.flatnonzero(is_finite)[[0, -1]]
    step = (values[last] - values[first]) / (last - first)
    return np.where(is_finite, values, values[first] + step * (np.arange(len(values)) - first))


def _uniform_rate(times: np.ndarray) -> float | None:
    """The sampling rate with the fewest digits that fits the times, or None if they are uneven."""
    span, steps = float(times[-1] - times[0]), np.diff(times)
    if not 0 < span < np.inf or not (steps >= 0).all():
        return None
    error = float(np.abs(times - np.linspace(times[0], times[-1], len(times))).max())
    rate = len(steps) / span
    # Times repeat if they were written with too few digits to resolve the sampling interval. They
    # may then be off by one unit of the last digit.
    allowed = steps[steps > 0].min() if (steps == 0).mean() > 0.1 else _MAX_JITTER / rate
    if error > allowed or (len(times) < _MIN_CONVINCING_ROWS and error > 0.1 / rate):
        return None
    tolerance = rate * max(error / span, 1e-9)
    roundings = (float(f"{rate:.{digits}g}") for digits in range(2, 13))
    return next((rounded for rounded in roundings if abs(rounded - rate) <= tolerance), None)


def _normalise_header(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.lower()))
