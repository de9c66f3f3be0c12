"""The steps of the self-test. Each takes an empty folder, and raises an exception on failure."""

import pkgutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QMessageBox

import bss_gui
from bss_gui.ui.dialogs.help_dialog import pages
from bss_gui.ui.shell.main_window import MainWindow
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets.theme import apply_theme
from bss_gui.workflow.workspace import as_workspace

# Readers import these only when they meet a file of their format.
READER_LIBRARIES = ("charset_normalizer", "h5py", "nrrd", "python_calamine")
SCIKIT_LEARN_METHODS = ("nmf", "ica")
TIMEOUT_SECONDS = 180
POLL_MILLISECONDS = 50


def import_every_module(folder: Path) -> None:
    modules = [module.name for module in pkgutil.walk_packages(bss_gui.__path__, "bss_gui.")]
    for name in (*modules, *READER_LIBRARIES):
        import_module(name)


def read_compressed_images(folder: Path) -> None:
    """imagecodecs and Pillow import their codecs by name, so PyInstaller does not find them."""
    import imagecodecs
    import imageio.v3 as iio
    import tifffile

    values = np.random.default_rng(0).integers(256, size=(3, 32, 32), dtype=np.uint8)
    for compression in ("lzw", "zlib", "packbits", "zstd", "lzma", "jpeg2000"):
        path = folder / f"{compression}.tif"
        tifffile.imwrite(path, values, photometric="minisblack", compression=compression)
        _require(np.array_equal(bss_gui.load(path).values, values), f"{path.name} was misread.")
    for name in ("image.png", "image.bmp", "image.jpg"):
        iio.imwrite(folder / name, np.moveaxis(values, 0, -1), plugin="pillow")
        _require(bss_gui.load(folder / name).grid == (32, 32), f"{name} was misread.")
    for codec in ("jpeg8", "ljpeg", "jpegls"):  # Compressed DICOM files need these.
        encoded = getattr(imagecodecs, f"{codec}_encode")(values[0])
        getattr(imagecodecs, f"{codec}_decode")(encoded)


def run_every_library_method(folder: Path) -> None:
    """Use the parts of scikit-learn, scikit-image and SciPy that are imported on first use."""
    data = bss_gui.example("perfusion").with_channels(range(0, 24, 4))
    for method in SCIKIT_LEARN_METHODS:
        bss_gui.separate(data, method, n_sources=3)
    bss_gui.separate(data, n_sources=3, denoise=True, correct_motion=True)
    bss_gui.classify(data)


def export_every_format(folder: Path) -> None:
    """Write each format and read it back. DICOM output needs the data files of highdicom."""
    from bss_gui.io.formats.outputs import OUTPUTS

    images = bss_gui.separate(bss_gui.load(write_dicom_series(folder / "scan")), n_sources=3)
    signals = bss_gui.separate(bss_gui.example("saturating"), "mcca", high_pass=1)
    for key, output in OUTPUTS.items():
        result = images if output.suits(images.data) else signals
        files = bss_gui.export(result, folder / key, format=key)
        bss_gui.load(next(file for file in files if file.match(f"sources*{output.suffix}")))


def draw_figures_and_report(folder: Path) -> None:
    """These need matplotlib's backends and fonts, and the report's template."""
    from bss_gui.workflow.figure.drawing import save_figure
    from bss_gui.workflow.figure.layout import FORMATS
    from bss_gui.workflow.figure.panels import default_layout

    workspace = as_workspace(bss_gui.separate(bss_gui.example("pictures"), n_sources=3))
    for name, suffix in FORMATS.items():
        layout = replace(default_layout(workspace), format=name)
        save_figure(workspace, layout, folder / f"figure{suffix}")
    bss_gui.write_report(workspace, folder / "report.html")


def run_a_batch(folder: Path) -> None:
    """A frozen program starts its worker processes by running its own executable again."""
    scans = [folder / f"subject{seed}.npy" for seed in range(2)]
    for seed, scan in enumerate(scans):
        np.save(scan, bss_gui.example("perfusion", seed).values[:, ::2, ::2])
    for outcome in bss_gui.run_batch(scans, None, folder / "study", joint=True, jobs=2):
        _require(outcome.status == "done", f"{outcome.name} failed: {outcome.message}")


def separate_in_the_window(folder: Path) -> None:
    """This needs Qt's platform and SVG plugins, the icons, the manual and pyqtgraph."""
    apply_theme("light")
    window = MainWindow()
    window.show()
    try:
        window.opening.open_example("perfusion")
        _wait_until_idle(window)
        for box in window.findChildren(QMessageBox):
            raise RuntimeError(box.text())
        _require(window.document.result, "The separation gave no result.")
        image = window.workbench.source_images.image_grid.grab().toImage()
        _require(not image.allGray(), "The source maps were not drawn.")
        _require(not window.windowIcon().pixmap(32).isNull(), "The icon is missing.")
        _require(pages(), "The manual is missing.")
    finally:
        window.close()


def _require(condition: object, message: str) -> None:
    if not condition:
        raise RuntimeError(message)


def _wait_until_idle(window: MainWindow) -> None:
    """Run the event loop until no worker has been busy for two polls, so that views redraw."""
    loop, idle_polls = QEventLoop(), 0
    for _ in range(1000 * TIMEOUT_SECONDS // POLL_MILLISECONDS):
        QTimer.singleShot(POLL_MILLISECONDS, loop.quit)
        loop.exec()
        is_busy = any(worker.busy for worker in window.findChildren(Worker))
        idle_polls = 0 if is_busy else idle_polls + 1
        if idle_polls == 2:
            return
    raise TimeoutError(f"The window was still busy after {TIMEOUT_SECONDS} s.")


def write_dicom_series(folder: Path, seed: int = 0) -> Path:
    """Write four slices of the head phantom as a multi-echo series in RLE-compressed files."""
    from pydicom import Dataset, uid

    values = bss_gui.example("head", seed).stored[:, 10:14, ::3, ::3].astype(np.uint16)
    study, series = uid.generate_uid(), uid.generate_uid()
    folder.mkdir()
    for echo, level in np.ndindex(values.shape[:2]):
        image = Dataset()
        image.StudyInstanceUID, image.SeriesInstanceUID = study, series
        image.SOPClassUID, image.Modality = uid.MRImageStorage, "MR"
        image.PixelSpacing, image.ImageOrientationPatient = [2, 2], [1, 0, 0, 0, 1, 0]
        image.EchoTime, image.ImagePositionPatient = 10 * (echo + 1), [0, 0, 4 * level]
        image.set_pixel_data(values[echo, level], "MONOCHROME2", 16)
        image.compress(uid.RLELossless)
        image.save_as(folder / f"{level}_{echo}.dcm", enforce_file_format=True)
    return folder
