"""The slowest jobs in this version and in an earlier release, one after the other.

Give the folder of the earlier release's source. Times are processor seconds, as a Markdown table.
"""

import argparse
import compileall
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import BSS, print_header, print_row, run_script
from benchmarks.volumes import brain_echoes, moving_volume, save_nifti

# Each script uses only what release 0.2.0 also has, and prints the figures named in `main`.
PREAMBLE = """
import sys, tempfile, time, timeit
from pathlib import Path
import numpy as np, bss_gui
def print_seconds(job, repeats=1):
    print(min(timeit.repeat(job, timer=time.process_time, number=1, repeat=repeats)))
"""
MOTION = """
from scipy.ndimage import gaussian_filter
separate, data, results = bss_gui.separate, bss_gui.load(sys.argv[1]), []
print_seconds(lambda: results.append(separate(data)))
frames = results[0].prepared.values[::2, 4:-4]
rows = np.array([gaussian_filter(f, 1, output="f4")[::2, ::2, ::2].ravel() for f in frames], float)
print(np.sqrt(np.linalg.eigvalsh(rows @ rows.T)[:-3].sum() / rows.size))
print(len(results[0].sources))
"""
PNG_EXPORT = """
result = bss_gui.separate(sys.argv[1], "camns", n_sources=3, correct_motion=False)
files = []
def export():
    files[:] = bss_gui.export(result, tempfile.mkdtemp(dir=Path(sys.argv[1]).parent), format="png")
print_seconds(export, 3)
print(sum(file.stat().st_size for file in files) / 1e6)
"""
FIGURE = """
from bss_gui.workflow.figure.drawing import save_figure
from bss_gui.workflow.figure.layout import FigureLayout, FigurePanel
from bss_gui.workflow.workspace import Workspace
workspace = Workspace(bss_gui.Dataset(np.load(sys.argv[1]), sample_rate=1000))
for format in ("pdf", "png", "svg"):
    layout = FigureLayout((FigurePanel("channels"),), format=format)
    print_seconds(lambda: save_figure(workspace, layout, Path(sys.argv[1]).with_name("figure")), 2)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path, help="the folder that contains its bss_gui package")
    sources = parser.parse_args().release.resolve(), Path(__file__).parents[1]
    for source in sources:
        compileall.compile_dir(source / "bss_gui", quiet=1)

    def compare(script: str, path: Path, *titles: str) -> None:
        earlier, now = (run_script(PREAMBLE + script, path, source=each).lines for each in sources)
        for title, before, after in zip(titles, map(float, earlier), map(float, now), strict=True):
            print_row(title, f"{before:.3g}", f"{after:.3g}", f"{before / after:.2f}")

    print_header("Measure", "Earlier release", "Now", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        scan, signals = Path(scratch, "scan.nii"), Path(scratch, "signals.npy")
        for kind, breathing in ("shifts and turns", False), ("deforms locally", True):
            save_nifti(moving_volume((40, 160, 160), 40, breathing=breathing)[0], scan)
            title = f"Series of 160 × 160 × 40 × 40 that {kind} (s)"
            compare(MOTION, scan, title, "Its residual (signal units)", "Its sources, of three")
        save_nifti(brain_echoes()[0], scan, spacing=(1, 1, 1))
        compare(PNG_EXPORT, scan, "1 mm brain as PNG slices (s)", "Its files (MB)")
        np.save(signals, np.random.default_rng(0).standard_normal((1000, 10_000), "f4"))
        titles = (f"Figure of 1,000 channels, {format} (s)" for format in ("PDF", "PNG", "SVG"))
        compare(FIGURE, signals, *titles)
    for arguments in (["--version"], ["separate", "--help"]):
        before, after = (
            min(run_script(BSS, *arguments, source=source).cpu_seconds for _ in range(5))
            for source in sources
        )
        title = f"`bss {' '.join(arguments)}` (s)"
        print_row(title, f"{before:.3g}", f"{after:.3g}", f"{before / after:.2f}")


if __name__ == "__main__":
    main()
