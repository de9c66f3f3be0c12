"""The families of candidate models, by growing freedom."""

FAMILIES = LINEAR, SENSOR, KERNEL, NARROW, FINE = range(5)
