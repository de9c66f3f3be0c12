"""Run every benchmark, each in a process of its own: `python -m benchmarks`.

`earlier_release` needs a second copy of the source, so it is run separately.
"""

import subprocess
import sys
import time

NAMES = (
    "camns", "scans", "tissues", "mcca", "recordings", "camns_table", "mcca_components", "verdict",
    "quantities", "waiting", "exam", "large_jobs", "features", "dicom", "files", "window",
    "window_features",
)  # fmt: skip

for name in NAMES:
    print(f"\n## benchmarks.{name}", flush=True)
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
    print(f"\nThis part took {time.perf_counter() - start:.0f} s.")
