"""How each feature's time and memory grow with the data, in Python and through `bss`.

Each runs on a tenth of the usual size, the usual size and ten times that. Times are processor
seconds. Memory is the process's peak resident size, inputs included, and needs Linux.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
from scipy import signal

import bss_gui
from benchmarks import quantities_cases
from benchmarks.measuring import BSS, Job, print_header, print_row, progress_intervals, run_script
from benchmarks.volumes import perfusion_volume, save_nifti, write_exam
from bss_gui.workflow.figure.drawing import save_figure
from bss_gui.workflow.figure.layout import FigureLayout, FigurePanel
from bss_gui.workflow.regions.files import load_regions
from bss_gui.workflow.storage.project import save_project
from bss_gui.workflow.workspace import as_workspace

SCALES = 0.1, 1, 10
# A step is a title with a job, or with the arguments of a `bss` command.
Steps = Iterator[tuple[str, Job | list[object]]]


class Kept:
    """A job that keeps its outcome for later steps."""

    value: Any

    def __init__(self, function: Callable[..., object], *arguments: Any, **keywords: Any) -> None:
        self._call = partial(function, *arguments, **keywords)

    def __call__(self) -> None:
        self.value = self._call()


def exam(folder: Path, scale: float) -> Steps:
    """Usually four contrasts of 2 million voxels."""
    files = write_exam(folder, (4 * scale) ** (1 / 3))
    yield "`bss separate` of an exam", ["separate", *files, "--out", folder / "command"]
    yield "Open the exam", (data := Kept(bss_gui.load, files))
    yield "Its tissue maps", (result := Kept(bss_gui.separate, data.value))
    example = np.zeros(data.value.grid, bool)
    example[tuple(slice(size // 2, size // 2 + 3) for size in example.shape)] = True
    yield "With an example", partial(bss_gui.separate, data.value, signatures=[example])
    yield "Its classes", partial(bss_gui.classify, result.value)
    yield (
        "Its export and report",
        partial(bss_gui.export, result.value, folder / "out", report=True),
    )
    yield "Its maps for nibabel", result.value.to_nibabel
    yield "Its notebook display", result.value._repr_html_
    project = folder / "exam.bssproj"
    yield "Save its project", partial(save_project, as_workspace(result.value), project)
    yield "Open its project", partial(bss_gui.open_project, project)
    other = nib.Nifti1Image.from_filename(files[2])
    labels = np.digitize(other.dataobj, [200, 450, 800]).astype(np.uint8)
    nib.save(nib.Nifti1Image(labels, other.affine), path := folder / "labels.nii.gz")
    yield "Regions from another grid", partial(load_regions, path, data.value)


def echoes(folder: Path, scale: float) -> Steps:
    """Usually 12 echoes of 256 × 256 × 10 voxels."""
    rng, times = np.random.default_rng(0), np.arange(10.0, 130, 10)
    t2 = 40 + perfusion_volume((round(10 * scale), 256, 256), 1)[0] / np.float32(8)
    frames = [np.abs(rng.normal(1000 * np.exp(-time / t2), 15)).astype(np.int16) for time in times]
    save_nifti(np.array(frames), path := folder / "echoes.nii")
    axis = ["--axis-kind", "echo_time", "--channel-times", ",".join(map(str, times))]
    yield "`bss measure` of T2", ["measure", path, *axis, "--out", folder / "command"]
    image, given = nib.load(path), {"axis_kind": "echo_time", "channel_times": times.tolist()}
    yield "Open a nibabel image", (data := Kept(bss_gui.load, image, **given))
    yield "T2 with stimulated echoes", partial(bss_gui.quantify, data.value, "t2")


def perfusion(folder: Path, scale: float) -> Steps:
    """Usually 60 frames of 128 × 128 × 20 voxels."""
    one = quantities_cases.perfusion(size=128).data
    shape = one.n_channels, round(20 * scale), 128, 128
    noise = np.random.default_rng(0).standard_normal(shape, "f4")
    data = replace(one, stored=one.stored[:, None].astype("f4") + 3 * noise)
    yield "Separate a DCE series", (result := Kept(bss_gui.separate, data))
    yield "Extended Tofts, finding the AIF", partial(bss_gui.quantify, data, "extended-tofts")
    workspace, layout = as_workspace(result.value), FigureLayout((FigurePanel("polytope"),))
    yield "Its polytope", partial(save_figure, workspace, layout, folder / "polytope.pdf")


def motion(folder: Path, scale: float) -> Steps:
    """Usually 20 frames of 128 × 128 × 20 voxels, of which every third is shifted."""
    frames = perfusion_volume((round(20 * scale), 128, 128), 20)
    frames[1::3] = np.roll(frames[1::3], 3, axis=-1)
    data = quantities_cases.scan(frames, "time", np.arange(len(frames)))
    yield "Separate a moving series", partial(bss_gui.separate, data)


def recording(folder: Path, scale: float) -> Steps:
    """Usually ten minutes of 32 channels at 256 Hz."""
    rng, length = np.random.default_rng(0), round(600 * scale) * 256
    poles = np.linspace(0.3, 0.98, 32)
    sources = [signal.lfilter([1], [1, -pole], rng.laplace(size=length)) for pole in poles]
    values = rng.standard_normal((32, 32), "f4") @ np.array(sources, "f4")
    data = bss_gui.Dataset(values, sample_rate=256, channel_units=("µV",) * 32)
    yield "Separate a filtered recording", (result := Kept(bss_gui.separate, data, high_pass=1))
    path = folder / "cleaned.bdf"
    yield "Save it cleaned, as BDF+", partial(bss_gui.save_cleaned, result.value, [0], path)
    yield "`bss separate --remove`", ["separate", path, "--remove", 1, "--out", folder / "command"]
    if find_spec("mne"):
        yield "Convert it to MNE", (raw := Kept(bss_gui.to_mne, data))
        yield "Convert it from MNE", partial(bss_gui.load, raw.value)


def mixing(folder: Path, scale: float) -> Steps:
    """Usually three pictures of 512 × 512 pixels, in five mixtures."""
    side = round(512 * scale**0.5)
    pictures = perfusion_volume((1, side, side), 3)[:, 0]
    yield "Mix pictures", (data := Kept(bss_gui.mix, pictures, n_mixtures=5, snr_db=30))
    yield "Separate them", (result := Kept(bss_gui.separate, data.value))
    yield "Score the result", partial(bss_gui.score, result.value)


def study(folder: Path, scale: float) -> Steps:
    """Usually 20 subjects, each with 12 frames of 64 × 64 × 8 voxels."""
    scans = [folder / f"subject{i}.nii" for i in range(round(20 * scale))]
    volume, rng = perfusion_volume((8, 64, 64), 12), np.random.default_rng(0)
    for scan in scans:
        save_nifti(volume + rng.integers(5, size=volume.shape, dtype=np.int16), scan)
    # With one job the work stays in this process, whose time is the one measured.
    batch = partial(bss_gui.run_batch, scans, None, folder / "study", jobs=1)
    yield "A batch", batch
    yield "The same batch again", batch


GROUPS = {
    group.__name__: group for group in (exam, echoes, perfusion, motion, recording, mixing, study)
}


def measure(step: Job | list[object]) -> tuple[float, float, float]:
    """The processor time, the peak memory in MB and the longest time without progress."""
    if isinstance(step, list):
        run = run_script(BSS, *step, "--quiet")
        return run.cpu_seconds, run.peak_megabytes, np.nan
    process = Path("/proc/self")
    if process.exists():
        (process / "clear_refs").write_text("5")  # This resets the peak resident size.
    intervals = progress_intervals(step)
    status = (process / "status").read_text() if process.exists() else "VmHWM: nan"
    return intervals.sum(), float(status.split("VmHWM:")[1].split()[0]) / 1e3, intervals.max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(GROUPS), help="run one group")
    only = parser.parse_args().only
    print_header("Feature", "Seconds", "Peak memory (MB)", "Longest time without progress (s)")
    for name in [only] if only else GROUPS:
        rows: dict[str, list[tuple[float, float, float]]] = {}
        for scale in SCALES:
            with tempfile.TemporaryDirectory() as folder:
                for title, step in GROUPS[name](Path(folder), scale):
                    rows.setdefault(title, []).append(measure(step))
        for title, figures in rows.items():
            seconds, megabytes, silences = np.transpose(figures)
            print_row(
                title,
                " / ".join(f"{value:.2f}" for value in seconds),
                " / ".join(f"{value:.0f}" for value in megabytes),
                "" if np.isnan(silences[-1]) else f"{silences[-1]:.2f}",
            )


if __name__ == "__main__":
    main()
