"""Conversion factors to millimetres and seconds, by the unit names that files use."""

MILLIMETRES = {
    "nm": 1e-6,
    # The micro sign, Greek mu, and the escape that ImageJ writes.
    **dict.fromkeys(("um", "µm", "μm", "\\u00B5m", "micron", "microns"), 1e-3),
    "mm": 1.0,
    "cm": 10.0,
    "inch": 25.4,
    **dict.fromkeys(("m", "meter"), 1000.0),
}
SECONDS = {
    "ps": 1e-12,
    **dict.fromkeys(("ns", "nanoseconds"), 1e-9),
    **dict.fromkeys(("us", "µs", "μs", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hours"), 3600.0),
    **dict.fromkeys(("day", "days"), 86_400.0),
}
