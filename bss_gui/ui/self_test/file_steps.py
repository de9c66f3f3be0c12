"""The steps that write files and read them back."""

import csv
import re
from base64 import b64decode
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtGui import QImage

import bss_gui
from bss_gui.core.result import Result
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.io.formats.registry import DICOM, FORMATS, format_of
from bss_gui.methods.scoring import correlations
from bss_gui.ui.self_test import samples
from bss_gui.ui.self_test.driver import Driver, require, require_drawn
from bss_gui.ui.widgets.pictures import save_picture
from bss_gui.workflow.batch.plan import SUMMARY_NAME
from bss_gui.workflow.storage import PROJECT_SUFFIX


def _require_close(found: np.ndarray, wanted: Any, tolerance: float, name: str) -> None:
    require(found.shape == wanted.shape, f"{name} is shaped {found.shape}, not {wanted.shape}")
    error = abs(found.astype(float) - wanted).max()
    require(error <= tolerance, f"the values of {name} are off by up to {error:.3g}")


def _separated_scan(driver: Driver, name: str) -> Result:
    folder = samples.write_dicom(driver.folder / name, samples.volumes())
    return driver.separate(bss_gui.load(folder), n_sources=3)


def reading(driver: Driver) -> str:
    tried = []
    for path, values, tolerance in samples.samples(driver.folder / "formats"):
        _require_close(bss_gui.load(path).values, values, tolerance, path.name)
        tried.append(DICOM if path.is_dir() else format_of(path))
    untried = [format.label for format in FORMATS if format not in tried]
    require(not untried, f"no sample of {', '.join(untried)}")
    return f"{len(tried)} kinds of file in {len(FORMATS)} formats"


def writing(driver: Driver) -> str:
    images = _separated_scan(driver, "scan to write")
    signals = bss_gui.separate(bss_gui.example("saturating"), "mcca")
    for key, output in OUTPUTS.items():
        result = images if output.suits(images.data) else signals
        files = bss_gui.export(result, driver.folder / f"as {key}", format=key)
        maps = [file for file in files if file.match(f"sources*{output.suffix}")]
        if key in ("png", "wav"):
            _require_first_scaled(result, maps[0])
            continue
        read = np.concatenate([bss_gui.load(file).values for file in maps], dtype=np.float32)
        step = np.ptp(result.sources) / 2**15 if key == "edf" else 0  # It has 16 bits.
        _require_close(read, result.sources, step, f"the {output.label} export")
    return ", ".join(output.label for output in OUTPUTS.values())


def _require_first_scaled(result: Result, file: Path) -> None:
    """These formats scale the values, and have a file for each source and slice."""
    first = result.sources[:1] if result.data.is_signal else result.sources[:1, 0]
    match = correlations(first, bss_gui.load(file).values).item()
    require(match > 0.9999, f"{file.name} correlates with its source by only {match:.4f}")


def import_and_export(driver: Driver) -> str:
    document, values = driver.window.document, samples.volumes()
    document.open(None)
    driver.window.opening.open([samples.write_nifti(driver.folder / "opened.nii.gz", values)])
    driver.settle()
    driver.dialog("Import options").reject()
    driver.choose("Separate")
    _require_close(driver.result.data.values, values, 0, "the opened file")
    dialog = driver.dialog("Export")
    dialog.folder_edit.setText(str(driver.folder / "exported"))
    dialog.export_button.click()
    driver.settle()
    exported = bss_gui.load(driver.folder / "exported" / "sources.nii.gz")
    _require_close(exported.values, driver.result.sources, 0, "the export")
    _require_close(exported.affine, driver.result.data.affine, 1e-4, "the export's grid")
    return "the exported maps lie on the input's grid"


def view_pictures(driver: Driver) -> str:
    driver.separate(bss_gui.example("pictures"))
    view = driver.window.workbench.source_images.sheet
    png, pdf = driver.folder / "view.png", driver.folder / "view.pdf"
    save_picture(view, png)
    save_picture(view, pdf)
    require_drawn(QImage(png), png.name)
    require(b"/Subtype /Image" in pdf.read_bytes(), f"{pdf.name} holds no maps")
    return "PNG, PDF"


def project(driver: Driver) -> str:
    document, path = driver.window.document, driver.folder / f"work{PROJECT_SUFFIX}"
    before = _separated_scan(driver, "scan of the project")
    region = before.sources[0] > 0
    document.pen.add_region(region)
    document.mark_saved(None, path)
    driver.choose("Save project")
    driver.choose("Close")
    driver.window.opening.open([path])
    driver.settle()
    _require_close(driver.result.sources, before.sources, 1e-3, "the reopened run")
    _require_close(document.pen.regions[0].voxels, region, 0, "the reopened region")
    return "a run and a region came back"


def report(driver: Driver) -> str:
    result, path = driver.separate(bss_gui.example("perfusion")), driver.folder / "report.html"
    driver.work(bss_gui.write_report, driver.window.document.workspace, path)
    page = path.read_text(encoding="utf-8")
    pictures = re.findall(r"data:image/png;base64,([\w+/=\s]+)", page)
    require(page.count("<image ") >= len(result.names), "the report lacks maps")
    require(all(name in page for name in result.names), "the report does not name the sources")
    require_drawn(QImage.fromData(b64decode(pictures[0])), "The report's first picture")
    return f"{len(pictures)} pictures"


def batch(driver: Driver) -> str:
    values, out = samples.volumes(), driver.folder / "study"
    scans = [samples.write_nifti(driver.folder / f"visit{n}.nii.gz", n * values) for n in (1, 2)]
    first = driver.separate(bss_gui.load(scans[0]), n_sources=3)
    dialog = driver.dialog("Batch")
    dialog.add(scans)
    dialog.form.folder.setText(str(out))
    dialog.start.click()
    driver.paint(dialog, "The finished batch")
    dialog.reject()
    with (out / SUMMARY_NAME).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    failures = "; ".join(row["message"] for row in rows)
    require([row["status"] for row in rows] == ["done"] * len(scans), f"not done: {failures}")
    for row in rows:
        maps = bss_gui.load(out / row["name"] / "sources.nii.gz").values
        match = correlations(maps, first.sources).diagonal().min()
        require(match > 0.99, f"the maps of {row['name']} match the recipe's by only {match:.3f}")
    return f"{len(rows)} data sets, in processes of their own"
