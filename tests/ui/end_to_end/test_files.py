"""Every file format and output, written and read back through the real window."""

import csv
import re
from base64 import b64decode
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtGui import QImage

import bss_gui
from bss_gui.core.result import Result
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.io.formats.registry import DICOM, FORMATS, format_of
from bss_gui.methods.scoring import correlation_score, correlations
from bss_gui.ui.widgets.image_export import save_view_image
from bss_gui.workflow.batch.inputs import SUMMARY_NAME
from bss_gui.workflow.figure.layout import FORMATS as FIGURE_FORMATS
from bss_gui.workflow.figure.panels import default_layout
from bss_gui.workflow.storage import PROJECT_SUFFIX
from bss_gui.workflow.workspace import as_workspace
from tests.ui.end_to_end import samples
from tests.ui.end_to_end.driver import Driver, require, require_drawn


def _require_close(found: np.ndarray, wanted: Any, tolerance: float, name: str) -> None:
    require(found.shape == wanted.shape, f"{name} is shaped {found.shape}, not {wanted.shape}")
    error = abs(found.astype(float) - wanted).max()
    require(error <= tolerance, f"the values of {name} are off by up to {error:.3g}")


def _separated_scan(driver: Driver, name: str) -> Result:
    folder = samples.write_dicom(driver.folder / name, samples.volumes())
    return driver.separate(bss_gui.load(folder), n_sources=3)


def test_every_format_is_read(driver):
    tried = []
    for path, values, tolerance in samples.samples(driver.folder / "formats"):
        _require_close(bss_gui.load(path).values, values, tolerance, path.name)
        tried.append(DICOM if path.is_dir() else format_of(path))
    untried = [format.label for format in FORMATS if format not in tried]
    require(not untried, f"no sample of {', '.join(untried)}")


def test_every_output_format_is_read_back(driver):
    images = _separated_scan(driver, "scan to write")
    signals = bss_gui.separate(bss_gui.example("saturating"), "mcca")
    for key, output in OUTPUTS.items():
        result = images if output.suits(images.data) else signals
        files = bss_gui.export(result, driver.folder / f"as {key}", format=key)
        maps = [file for file in files if file.match(f"sources*{output.suffix}")]
        if key == "nrrd":  # It writes a file for each source as well as the combined one.
            combined = next(file for file in maps if file.name == "sources.nrrd")
            maps.remove(combined)
            _require_close(bss_gui.load(combined).values, result.sources, 0, combined.name)
        if key in ("png", "wav"):
            _require_first_scaled(result, maps[0])
            continue
        read = np.concatenate([bss_gui.load(file).values for file in maps], dtype=np.float32)
        step = np.ptp(result.sources) / 2**15 if key == "edf" else 0  # It has 16 bits.
        _require_close(read, result.sources, step, f"the {output.label} export")


def _require_first_scaled(result: Result, file: Path) -> None:
    """These formats scale the values, and have a file for each source and slice."""
    first = result.sources[:1] if result.data.is_signal else result.sources[:1, 0]
    match = correlations(first, bss_gui.load(file).values).item()
    require(match > 0.9999, f"{file.name} correlates with its source by only {match:.4f}")


def test_an_export_lies_on_the_grid_of_the_input(driver):
    document, values = driver.window.document, samples.volumes()
    document.open(None)
    driver.window.opening.open([samples.write_nifti(driver.folder / "opened.nii.gz", values)])
    driver.settle()
    driver.dialog("Import options").reject()
    driver.choose("Separate")
    _require_close(driver.result.data.values, values, 0, "the opened file")
    dialog = driver.dialog("Export")
    dialog.folder_edit.setText(str(driver.folder / "exported"))
    dialog.accept_button.click()
    driver.settle()
    exported = bss_gui.load(driver.folder / "exported" / "sources.nii.gz")
    _require_close(exported.values, driver.result.sources, 0, "the export")
    _require_close(exported.affine, driver.result.data.affine, 1e-4, "the export's grid")


def test_a_view_is_saved_as_png_and_pdf(driver):
    driver.separate(bss_gui.example("pictures"))
    view = driver.window.workbench.source_images.image_grid
    png, pdf = driver.folder / "view.png", driver.folder / "view.pdf"
    save_view_image(view, png)
    save_view_image(view, pdf)
    require_drawn(QImage(png), png.name)
    require(b"/Subtype /Image" in pdf.read_bytes(), f"{pdf.name} holds no maps")


def test_a_project_keeps_its_run_and_region(driver):
    document, path = driver.window.document, driver.folder / f"work{PROJECT_SUFFIX}"
    before = _separated_scan(driver, "scan of the project")
    region = before.sources[0] > 0
    document.region_editor.add_region(region)
    document.mark_saved(None, path)
    driver.choose("Save project")
    driver.choose("Close")
    driver.window.opening.open([path])
    driver.settle()
    _require_close(driver.result.sources, before.sources, 1e-3, "the reopened run")
    _require_close(document.region_editor.regions[0].voxels, region, 0, "the reopened region")


def test_the_report_holds_the_maps(driver):
    result, path = driver.separate(bss_gui.example("perfusion")), driver.folder / "report.html"
    driver.work(bss_gui.write_report, driver.window.document.workspace, path)
    page = path.read_text(encoding="utf-8")
    pictures = re.findall(r"data:image/png;base64,([\w+/=\s]+)", page)
    require(page.count("<image ") >= len(result.names), "the report lacks maps")
    require(all(name in page for name in result.names), "the report does not name the sources")
    require_drawn(QImage.fromData(b64decode(pictures[0])), "The report's first picture")


def test_a_batch_runs_in_worker_processes(driver):
    values, out = samples.volumes(), driver.folder / "study"
    scans = [samples.write_nifti(driver.folder / f"visit{n}.nii.gz", n * values) for n in (1, 2)]
    first = driver.separate(bss_gui.load(scans[0]), n_sources=3)
    dialog = driver.dialog("Batch")
    dialog.add(scans)
    dialog.form.folder.setText(str(out))
    dialog.accept_button.click()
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


_STARTS = {"pdf": b"%PDF", "svg": b"<?xml", "png": b"\x89PNG", "tiff": b"II"}
SECOND_OPINIONS = ("nmf", "ica")
LEAST_SCORE = 0.7


def test_a_figure_is_saved_in_every_format(driver):
    from bss_gui.workflow.figure.drawing import save_figure

    workspace = as_workspace(bss_gui.separate(bss_gui.example("pictures"), n_sources=3))
    for format, suffix in FIGURE_FORMATS.items():
        path = driver.folder / f"figure{suffix}"
        save_figure(workspace, replace(default_layout(workspace), format=format), path)
        if not path.read_bytes().startswith(_STARTS[format]):
            raise AssertionError(f"the {format} figure is not one")


def test_nmf_and_ica_recover_the_sources(driver):
    data = bss_gui.example("pictures")
    scores = {
        method: correlation_score(data.truth, bss_gui.separate(data, method, n_sources=3).sources)
        for method in SECOND_OPINIONS
    }
    found = ", ".join(f"{method} scores {score:.3f}" for method, score in scores.items())
    if min(scores.values()) < LEAST_SCORE:
        raise AssertionError(found)


def test_a_subject_of_a_joint_study_opens(driver):
    scans, truths = [driver.folder / f"subject{n}.npy" for n in range(3)], []
    for seed, scan in enumerate(scans):
        data = bss_gui.example("perfusion", seed)
        assert data.truth is not None
        np.save(scan, (seed + 1) * data.values[:, ::2, ::2])
        truths.append(data.truth[:, ::2, ::2])
    out, studies = driver.folder / "joint", driver.window.studies
    bss_gui.run_batch(scans, None, out, joint=True, jobs=1)
    studies.open(out)
    driver.settle()
    require(studies.view, "the study did not open")
    assert studies.view is not None
    driver.paint(studies.view, "The study view")
    document = driver.window.document
    document.mark_saved(document.workspace, None)
    studies.view.subject_requested.emit(studies.view.study, 2)
    driver.settle()
    score = correlation_score(truths[2], driver.result.sources)
    require(score > 0.9, f"a subject's maps match the true ones with a score of only {score:.3f}")
    studies.view.close()
