"""File to file, through the command line and Python, and a batch: `python -m benchmarks.files`."""

import compileall
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import bss_gui
from benchmarks.measuring import BSS, print_header, print_row, run_script, wall_seconds
from benchmarks.volumes import perfusion_volume, save_nifti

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


def file_to_file(folder: Path) -> None:
    print_header(
        "Input", "`bss` (s)", "Python (s)", "nibabel (s)", "Solver (s)",
        "`bss` over 1.5 × nibabel + solver", "Peak memory (MB)", "Stored + maps (MB)",
    )  # fmt: skip
    volume, out, maps = perfusion_volume((64, 256, 256)), folder / "out", folder / "maps.npy"
    for values, suffix in (
        (volume[:, :1], ".nii.gz"),
        (volume, ".nii.gz"),
        (volume, ".nii"),
        (np.tile(volume, (1, 10, 1, 1)), ".nii"),
    ):
        save_nifti(values, scan := folder / f"scan{suffix}")
        separate = partial(bss_gui.separate, values, n_sources=3)
        solver, sources = wall_seconds(separate, 2), separate().sources
        np.save(maps, sources)
        repeats = 1 if values.nbytes > 1e9 else 3
        flags = "--sources", 3, "--out", out, "--overwrite"
        ours, _, peak, _ = run_script(BSS, "separate", scan, *flags, repeats=repeats)
        python = run_script(PYTHON, scan, out, repeats=repeats).wall_seconds
        peer = run_script(NIBABEL, scan, maps, folder / "peer.nii.gz", repeats=repeats).wall_seconds
        seconds = (f"{value:.2f}" for value in (ours, python, peer, solver))
        print_row(
            f"{' × '.join(map(str, values.shape[::-1]))}, {suffix}",
            *seconds,
            f"{ours / (1.5 * peer + solver):.2f}",
            f"{peak:.0f}",
            f"{values.nbytes / 1e6:.0f} + {sources.nbytes / 1e6:.0f}",
        )


def batch(folder: Path) -> None:
    print_header("Batch of 20 volumes, 256 × 256 × 8 × 30", "Seconds")
    scans, volume = [folder / f"scan{i}.nii.gz" for i in range(20)], perfusion_volume((8, 256, 256))
    save_nifti(volume, scans[0])
    for scan in scans[1:]:
        scan.write_bytes(scans[0].read_bytes())
    run_script(BSS, "separate", scans[0], "--out", folder / "first")
    for jobs in sorted({1, os.cpu_count() or 1}):
        flags = "--recipe", folder / "first" / "recipe.json", "--out", folder / f"study{jobs}"
        seconds = run_script(BSS, "batch", *scans, *flags, "--jobs", jobs).wall_seconds
        print_row(f"{jobs} at a time", f"{seconds:.1f}")


if __name__ == "__main__":
    # As pip does for nibabel. Python may be set never to keep bytecode itself.
    compileall.compile_dir(Path(bss_gui.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        file_to_file(Path(scratch))
        batch(Path(scratch))
