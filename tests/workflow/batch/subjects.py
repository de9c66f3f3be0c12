"""Small contrast-uptake scans that differ in grid, gain and frame times, as a study's do."""

import csv
import json

import numpy as np

from tests.workflow import studies

USUAL_TIMES = np.arange(20) * 12.0


def curves_at(seconds):
    """(frames, 3): static tissue, fast wash-in and wash-out, and slow uptake."""
    since = np.maximum(seconds - 24, 0)
    fast = 0.25 + 1.3 * (1 - np.exp(-((since / 25) ** 2))) * np.exp(-since / 150)
    return np.transpose([0.5 + 0 * since, fast, 0.25 + 0.85 * (1 - np.exp(-since / 170))])


def tissues(rng, size):
    """A body with a lesion, whose rim is fast and whose core is slow."""
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : (size + 4) * 1j]
    across, down, radius = *rng.uniform(-0.2, 0.2, 2), rng.uniform(0.4, 0.5)
    body, lesion = np.hypot(x / 0.95, y / 0.85), np.hypot(x - across, y - down) / radius
    body, whole, core = (np.clip(6 * (1 - d) + 0.5, 0, 1) for d in (body, lesion, lesion / 0.55))
    return np.maximum([body - whole, whole - core, core], 0)[:, None]


def write_subject(
    path, seed, *, times=USUAL_TIMES, delay=0, absent=None, spoil=lambda values: values
):
    """Write the scan and a sidecar with its times, and return its true maps."""
    rng = np.random.default_rng(seed)
    maps = tissues(rng, rng.integers(28, 40)) * rng.uniform(300, 3000)
    if absent is not None:
        maps[0] += maps[absent]
        maps[absent] = 0
    noise = 0.008 * maps.max() * rng.standard_normal((2, len(times), *maps.shape[1:]))
    values = np.hypot(np.tensordot(curves_at(times - delay), maps, 1) + noise[0], noise[1])
    studies.write_nifti(path, spoil(values))
    path.with_suffix(".json").write_text(json.dumps({"VolumeTiming": list(times)}))
    return maps


def summary(out):
    with (out / "summary.csv").open(encoding="utf-8-sig") as file:
        return {row["name"]: row for row in csv.DictReader(file)}
