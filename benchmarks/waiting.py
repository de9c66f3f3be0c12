"""The waits that users notice, each against a peer in the same run, as a Markdown table.

The rows on real scans read the folder that BSS_GUI_TEST_DATA names.
"""

import tempfile
import warnings
from pathlib import Path

import nibabel as nib
import numpy as np
from skimage.registration import optical_flow_ilk
from sklearn.decomposition import NMF

import bss_gui
from benchmarks.measuring import data_folder, print_header, print_row, wall_seconds
from benchmarks.scans import labelled_scans
from benchmarks.volumes import perfusion_volume, save_nifti


def nmf_survey(data: bss_gui.Dataset) -> None:
    """How an NMF user picks a count that repeats: each count from three starts."""
    rows = data.samples(slice(None))
    rows = rows[:, rows.mean(0) > 0.1 * rows.mean()].T.clip(0)
    with warnings.catch_warnings(action="ignore"):
        for count in range(2, min(data.n_channels, 6) + 1):
            for start in range(3):
                NMF(count, init="nndsvdar", random_state=start).fit(rows)


def first_result(folder: Path) -> tuple[float, float]:
    scans = [scan.data for scan in labelled_scans(folder).values()]
    ours = wall_seconds(lambda: [bss_gui.separate(data) for data in scans])
    return ours, wall_seconds(lambda: [nmf_survey(data) for data in scans])


def breathing(folder: Path) -> tuple[float, float]:
    """Timed once, since a second run would reuse the displacements."""
    data = bss_gui.load(folder / "kidney_dce")
    frames = data.values.squeeze() / np.float32(data.values.max())
    middle = frames[len(frames) // 2]
    ours = wall_seconds(lambda: bss_gui.separate(data))
    return ours, wall_seconds(lambda: [optical_flow_ilk(middle, frame) for frame in frames])


def file_to_file(folder: Path) -> tuple[float, float]:
    save_nifti(perfusion_volume((32, 256, 256)), path := folder / "in.nii.gz")
    maps = nib.Nifti1Image(bss_gui.separate(path, n_sources=3).sources.T, np.eye(4))

    def ours() -> None:
        bss_gui.export(bss_gui.separate(path, n_sources=3), folder / "out", overwrite=True)

    def peer() -> None:
        np.asarray(nib.Nifti1Image.from_filename(path).dataobj)
        nib.save(maps, folder / "maps.nii.gz")

    return wall_seconds(ours, 3), wall_seconds(peer, 3)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        rows = {"File to file": file_to_file(Path(scratch))}
    if folder := data_folder():
        rows |= {"Six scans": first_result(folder), "Breathing": breathing(folder)}
    print_header("Job", "Seconds", "Peer's seconds", "Times faster")
    for name, (ours, peer) in rows.items():
        print_row(name, f"{ours:.2f}", f"{peer:.2f}", f"{peer / ours:.1f}")


if __name__ == "__main__":
    main()
