"""Figures, exports and motion correction at full size, each against a baseline in the same run.

Times are processor seconds, and the table is in Markdown.
"""

import argparse
import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import imageio.v3 as iio
import nibabel as nib
import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage

import bss_gui
from benchmarks.measuring import cpu_seconds, print_header, print_row, progress_intervals
from benchmarks.volumes import brain_echoes, moving_volume, save_nifti
from bss_gui.core.axis import ChannelAxis
from bss_gui.workflow.figure.drawing import save_figure
from bss_gui.workflow.figure.layout import FigureLayout, FigurePanel
from bss_gui.workflow.figure.panels import default_layout
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.storage.project import save_project
from bss_gui.workflow.workspace import Workspace, as_workspace


def compare(job: str, ours: float, baseline: str, theirs: float) -> None:
    print_row(job, f"{ours:.2f}", baseline, f"{theirs:.2f}", f"{ours / theirs:.2f}")


def figures(folder: Path) -> None:
    values = np.random.default_rng(0).standard_normal((1000, 10_000), "f4")
    workspace = Workspace(bss_gui.Dataset(values, sample_rate=1000))

    def plot_lines(path: Path) -> None:
        figure = Figure((7, 7))
        figure.subplots().plot(values.T / 8 + np.arange(len(values)), "k", linewidth=0.45)
        figure.savefig(path, dpi=300)

    for format in ("pdf", "png", "svg"):
        layout, path = FigureLayout((FigurePanel("channels"),), format=format), folder / "figure"
        job = partial(save_figure, workspace, layout, path)
        ours, silence = cpu_seconds(job, 2), progress_intervals(job).max()
        theirs = cpu_seconds(partial(plot_lines, path.with_suffix(f".{format}")))
        compare(f"Figure of 1,000 channels, {format.upper()}", ours, "matplotlib's lines", theirs)
        compare("Its longest time without progress", silence, "The figure", ours)


def exports(folder: Path) -> None:
    values, echoes, radius = brain_echoes()
    data = bss_gui.Dataset(values, axis=ChannelAxis("echo_time", tuple(echoes)), spacing=(1, 1, 1))
    result = bss_gui.separate(data, "camns", n_sources=3, correct_motion=False)
    plain, names = as_workspace(result), map(str, count())

    def export(workspace: Workspace, format: str) -> float:
        return cpu_seconds(
            lambda: bss_gui.export(workspace, folder / next(names), format=format), 2
        )

    def write_with_imageio() -> None:
        for volume in result.sources:
            for image in (volume * (65535 / volume.max())).astype(np.uint16):
                iio.imwrite(folder / f"{next(names)}.png", image)

    nifti, png = export(plain, "nifti"), export(plain, "png")
    compare("1 mm brain as PNG slices", png, "Its NIfTI export", nifti)
    compare("1 mm brain as PNG slices", png, "imageio, maps only", cpu_seconds(write_with_imageio))
    regions = tuple(Region(f"Region {i}", "#ff0000", radius < 0.2 * i) for i in (1, 2, 3))
    extras = {
        "three regions": {"regions": regions},
        "a T2 measurement": {"measurements": (bss_gui.quantify(data, "t2", correct_motion=False),)},
        "a figure": {"figure": default_layout(plain)},
    }
    extras["all three"] = {key: value for each in extras.values() for key, value in each.items()}
    for name, fields in extras.items():
        taken = export(replace(plain, **fields), "nifti")
        compare(f"NIfTI export with {name}", taken, "Without", nifti)


def motion(folder: Path) -> None:
    moved, still = moving_volume((40, 160, 160), 40)
    save_nifti(moved, path := folder / "moving.nii.gz")
    start = time.process_time()
    result = bss_gui.separate(path)  # It is timed once, as a second run would reuse the motion.
    ours = time.process_time() - start
    shift = partial(ndimage.affine_transform, moved[0], np.eye(3), 0.5, output="f4")
    theirs = len(moved) * cpu_seconds(shift, 3)
    compare("Default run on a moving series", ours, "SciPy's cubic resampling alone", theirs)
    save_project(as_workspace(result), project := folder / "moving.bssproj")
    left, before = residual(result.prepared.values), residual(moved)
    noise = np.random.default_rng(0).standard_normal(still.shape, "f4")
    compare("Its residual (signal units)", left, "Uncorrected", before)
    compare("Its residual (signal units)", left, "No motion", residual(np.abs(still + 12 * noise)))
    del result
    reading = cpu_seconds(lambda: np.asarray(nib.Nifti1Image.from_filename(path).dataobj), 2)
    reading += cpu_seconds(project.read_bytes, 2)
    opening = cpu_seconds(partial(bss_gui.open_project, project), 2)
    compare("Reopening its project", opening, "Reading the data and the file", reading)


def residual(frames: np.ndarray) -> float:
    """The RMS that three components leave in the smoothed frames, away from the outer slices."""
    smooth = [ndimage.gaussian_filter(frame[4:-4], 1, output="f4") for frame in frames[::2]]
    rows = np.array([frame[::2, ::2, ::2].ravel() for frame in smooth], float)
    return float(np.sqrt(np.linalg.eigvalsh(rows @ rows.T)[:-3].sum() / rows.size))


def main() -> None:
    parts = {part.__name__: part for part in (figures, exports, motion)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_jobs", description=__doc__)
    parser.add_argument("--only", choices=list(parts), help="run one part")
    only = parser.parse_args().only
    print_header("Job", "Seconds", "Baseline", "Baseline's seconds", "Ratio")
    for name in [only] if only else parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
