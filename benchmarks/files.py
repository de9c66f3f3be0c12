"""File to file, through the command line and Python, and a batch: `python -m benchmarks.files`."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import bss_gui
from benchmarks.camns import print_header, print_row
from benchmarks.volumes import perfusion_volume, save_nifti

BSS = "import sys; from bss_gui.cli import main; sys.exit(main())"
PYTHON = """
import sys, bss_gui
result = bss_gui.separate(bss_gui.load(sys.argv[1]), n_sources=3)
bss_gui.export(result, sys.argv[2], overwrite=True)
"""
# Reads the input, and writes the very maps that the program wrote, which come from a raw file.
NIBABEL = """
import sys, nibabel as nib, numpy as np
image = nib.load(sys.argv[1], mmap=False)
np.asarray(image.dataobj)
nib.save(nib.Nifti1Image(np.load(sys.argv[2], mmap_mode="r").T, image.affine), sys.argv[3])
"""
PEAK = """
import atexit, sys
status = lambda: next(l for l in open("/proc/self/status") if l.startswith("VmHWM")).split()[1]
atexit.register(lambda: print(status()))
"""


def run(script: str, *arguments: object, repeats: int = 3) -> tuple[float, float]:
    """The least wall time in seconds, and the peak resident size in MB (on Linux)."""
    command = [
        sys.executable,
        "-c",
        PEAK * (sys.platform == "linux") + script,
        *map(str, arguments),
    ]
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        times.append(time.perf_counter() - start)
    return min(times), int(printed.split()[-1]) * 1024 / 1e6 if sys.platform == "linux" else 0


def file_to_file(folder: Path) -> None:
    print_header(
        "Input", "`bss` (s)", "Python (s)", "nibabel (s)", "Solver (s)", "Share of the allowance",
        "Peak memory (MB)", "Stored + maps (MB)",
    )  # fmt: skip
    volume, out, maps = perfusion_volume((64, 256, 256)), folder / "out", folder / "maps.npy"
    for values, suffix in (
        (volume[:, :1], ".nii.gz"),
        (volume, ".nii.gz"),
        (volume, ".nii"),
        (np.tile(volume, (1, 10, 1, 1)), ".nii"),
    ):
        save_nifti(values, scan := folder / f"scan{suffix}")
        solver = np.inf
        for _ in range(2):
            start = time.perf_counter()
            sources = bss_gui.separate(values, n_sources=3).sources
            solver = min(solver, time.perf_counter() - start)
        np.save(maps, sources)
        repeats = 1 if values.nbytes > 1e9 else 3
        flags = "--sources", 3, "--out", out, "--overwrite"
        ours, peak = run(BSS, "separate", scan, *flags, repeats=repeats)
        python, _ = run(PYTHON, scan, out, repeats=repeats)
        peer, _ = run(NIBABEL, scan, maps, folder / "peer.nii.gz", repeats=repeats)
        seconds = (f"{value:.2f}" for value in (ours, python, peer, solver))
        print_row(
            f"{' × '.join(map(str, values.shape[::-1]))}, {suffix}",
            *seconds,
            f"{ours / (1.5 * peer + solver):.2f}",
            round(peak),
            f"{values.nbytes / 1e6:.0f} + {sources.nbytes / 1e6:.0f}",
        )


def batch(folder: Path) -> None:
    print_header("Batch of 20 volumes, 256 × 256 × 8 × 30", "Seconds")
    scans, volume = [folder / f"scan{i}.nii.gz" for i in range(20)], perfusion_volume((8, 256, 256))
    save_nifti(volume, scans[0])
    for scan in scans[1:]:
        scan.write_bytes(scans[0].read_bytes())
    run(BSS, "separate", scans[0], "--out", folder / "first", repeats=1)
    for jobs in sorted({1, os.cpu_count() or 1}):
        flags = "--recipe", folder / "first" / "recipe.json", "--out", folder / f"study{jobs}"
        seconds, _ = run(BSS, "batch", *scans, *flags, "--jobs", jobs, repeats=1)
        print_row(f"{jobs} at a time", f"{seconds:.1f}")


if __name__ == "__main__":
    # As pip does for nibabel. Python may be set never to keep bytecode itself.
    compileall.compile_dir(Path(bss_gui.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        file_to_file(Path(scratch))
        batch(Path(scratch))
