"""Run every benchmark, each in a process of its own: `python -m benchmarks`."""

import subprocess
import sys

for name in (
    "camns",
    "scans",
    "tissues",
    "mcca",
    "camns_table",
    "mcca_components",
    "verdict",
    "quantities",
    "waiting",
    "large_jobs",
    "dicom",
    "files",
    "window",
):
    print(f"\n## benchmarks.{name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
