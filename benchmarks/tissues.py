"""Tissue maps on labelled multi-contrast exams beside scikit-learn's methods, as Markdown tables.

Reads the public test data in the folder that BSS_GUI_TEST_DATA names. The held-out exams had no
part in choosing the method or its constants; keep it that way by tuning with `--tuning-only`.
"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.decomposition import FastICA
from sklearn.mixture import GaussianMixture

from benchmarks.measuring import cpu_seconds, data_folder, print_header, print_row, with_peak_bytes
from bss_gui.methods.preparation.bias_field import estimate_bias_fields, remove_bias_fields
from bss_gui.methods.tissues.examples import add_examples
from bss_gui.methods.tissues.fitting import fit_tissues
from bss_gui.methods.tissues.model import TissueModel

PREFIXES = "glioma", "prostate_mp", "sclerosis", "stroke", "two_contrasts"
HELD_OUT = {
    "glioma_03", "glioma_09", "glioma_15", "glioma_b",
    "sclerosis_b", "sclerosis_t1_flair_03", "stroke_dwi_01", "two_contrasts_01",
}  # fmt: skip
ADC_CHANNELS = {"prostate_mp_01": [1], "stroke": [1]}  # A quantitative map has no bias field.
N_CLASSES, MAX_MERGED = 12, 3
N_CLICKS, NOTABLE_LOSS = 5, 0.05


@dataclass(frozen=True)
class Exam:
    name: str
    values: np.ndarray  # (channels, slices, rows, columns)
    spacing: np.ndarray
    tissues: np.ndarray  # (tissues, *grid), boolean.
    scored: np.ndarray  # The voxels that were labelled.

    def corrected(self, fields: np.ndarray | float = 1.0) -> np.ndarray:
        values, exclude = self.values * fields, ADC_CHANNELS.get(self.name, [])
        estimate = estimate_bias_fields(values, tuple(self.spacing), exclude=exclude)
        return remove_bias_fields(values, estimate)


def load_exam(path: Path) -> Exam:
    file = np.load(path)
    spacing = np.nan_to_num(file.get("voxel_mm", np.array([3.0, 1, 1])), nan=3)
    values = file["values"].astype(np.float32)
    return Exam(path.stem, values, spacing, file["tissues"].astype(bool), file["scored"])


def correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(np.corrcoef(first, second)[: len(first), len(first) :])


def matched_mean(table: np.ndarray) -> float:
    """The mean over rows after one-to-one matching. A row without a match counts as 0."""
    return float(table[linear_sum_assignment(table, maximize=True)].sum() / len(table))


def class_dice(labels: np.ndarray, tissues: np.ndarray) -> float:
    """The tissues' mean overlap with their best classes, of which a user may merge a few."""
    sizes, scores = np.bincount(labels), []
    for tissue in tissues:
        inside = np.bincount(labels[tissue], minlength=len(sizes))
        best = np.argsort(-inside / np.maximum(sizes, 1))[:MAX_MERGED]
        scores.append((2 * inside[best].cumsum() / (sizes[best].cumsum() + tissue.sum())).max())
    return float(np.mean(scores))


def click(region: np.ndarray, radius: int, rng: np.random.Generator | None = None) -> np.ndarray:
    """The region's voxels in a square around its deepest point, or around a random deep point."""
    depth = np.array([ndimage.distance_transform_edt(plane) for plane in region])
    deep = np.argwhere(depth >= depth.max() * (0.5 if rng else 1))
    z, y, x = rng.choice(deep) if rng else deep[0]
    marks = np.zeros_like(region)
    marks[z, max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1] = True
    return marks & region


def click_sequence(
    exam: Exam, values: np.ndarray, model: TissueModel, tissue: np.ndarray, rng: np.random.Generator
) -> list[float]:
    """The Dice of a tissue's hard class after each click, which corrects the larger error."""
    example, counter, scores = click(tissue, 1, rng), np.zeros_like(tissue), []
    for _ in range(N_CLICKS):
        maps = add_examples(
            model, values, None, exam.spacing, examples=[example], counter_examples=[counter]
        )[1]
        found = (maps[0] > maps[1:].max(0)) & exam.scored
        scores.append(2 * (found & tissue).sum() / (found.sum() + tissue.sum()))
        extra, missed = found & ~tissue, tissue & ~found
        if extra.sum() > missed.sum():
            counter |= click(extra, 1)
        else:
            example |= click(missed, 1)
    return scores


def random_bias_fields(exam: Exam, rng: np.random.Generator) -> np.ndarray:
    """A smooth field for each contrast that has one, of about 30% either way."""
    y, x = np.meshgrid(*(np.linspace(-2, 2, n) for n in exam.scored.shape[1:]), indexing="ij")
    coefficients = rng.normal(0, 0.12, (len(exam.values), 5))
    coefficients[ADC_CHANNELS.get(exam.name, [])] = 0
    terms = np.array([x, y, x * x / 3, y * y / 3, x * y / 3])
    return np.exp(np.tensordot(coefficients, terms, 1))[:, None]


def peer_scores(exam: Exam) -> dict[str, float]:
    mean, truth = exam.values.mean(0), exam.tissues[:, exam.scored]
    voxels = exam.values[:, (mean > 0.1 * np.percentile(mean, 99)) | exam.scored].T
    training = np.random.default_rng(0).permutation(voxels)[:20_000] / voxels.std(0)
    scored = exam.values[:, exam.scored].T / voxels.std(0)
    mixture = GaussianMixture(8, random_state=0).fit(training).predict_proba(scored)
    labels = KMeans(N_CLASSES, n_init=1, random_state=0).fit(training).predict(scored)
    components = FastICA(len(exam.values), random_state=0).fit(training).transform(scored)
    return {
        "FastICA": matched_mean(np.abs(correlations(truth, components.T))),
        "Input images": matched_mean(np.abs(correlations(truth, scored.T))),
        "Gaussian mixture": matched_mean(np.abs(correlations(truth, mixture.T))),
        "Dice of k-means": class_dice(labels, truth),
    }


def evaluate(exam: Exam, rng: np.random.Generator) -> dict[str, float]:
    truth, values, spacing = exam.tissues[:, exam.scored], exam.corrected(), exam.spacing

    def against_truth(maps: np.ndarray) -> np.ndarray:
        return correlations(truth, maps[:, exam.scored])

    clicks = [click(tissue, 2) for tissue in exam.tissues]
    start = time.process_time()
    model, maps = fit_tissues(values, None, spacing)
    fitted = time.process_time()
    clicked = add_examples(model, values, None, spacing, examples=clicks)[1]
    finished = time.process_time()
    repeated = fit_tissues(values, None, spacing, seed=1)[1]
    biased = fit_tissues(exam.corrected(random_bias_fields(exam, rng)), None, spacing)[1]
    classes = fit_tissues(values, None, spacing, max_count=N_CLASSES)[1][:, exam.scored]
    score, peers = matched_mean(against_truth(maps)), peer_scores(exam)
    sequences = np.array([click_sequence(exam, values, model, each, rng) for each in exam.tissues])
    agreement = correlations(maps[:, exam.scored], repeated[:, exam.scored])
    return {
        "Default maps": score,
        "One click in each tissue": float(against_truth(clicked).diagonal().mean()),
        **peers,
        "Dice of hard classes": class_dice((classes.argmax(0) + 1) * classes.any(0), truth),
        **{f"Dice after click {n}": sequences[:, n - 1].mean() for n in (1, 3, N_CLICKS)},
        "Share of further clicks that do harm": (np.diff(sequences) < -NOTABLE_LOSS).mean(),
        "Share better than the input images": score > peers["Input images"],
        "Agreement between seeds": matched_mean(agreement),
        "Reported reproducibility": float(model.reproducibility.mean()),
        "Score lost to bias fields": score - matched_mean(against_truth(biased)),
        "CPU seconds to fit": fitted - start,
        "CPU seconds to add examples": finished - fitted,
    }


def print_whole_head_cost(voxel_mm: float) -> None:
    """Time the fit and a click in a synthetic head of 180 × 216 × 180 mm, with three contrasts."""
    rng, spacing = np.random.default_rng(0), (voxel_mm,) * 3
    grid = tuple(round(size / voxel_mm) for size in (180, 216, 180))
    head = sum(axis**2 for axis in np.ix_(*(np.linspace(-1, 1, n) for n in grid))) < 0.95
    texture = ndimage.gaussian_filter(rng.standard_normal(grid, "f4"), 3.6 / voxel_mm)
    labels = np.digitize(texture, [-texture.std(), 0])
    intensities = np.array([[3, 11, 16], [20, 10, 7], [1, 14, 11]], np.float32)
    values = intensities.take(labels, 1) * head + 0.4 * rng.standard_normal((3, *grid), "f4")
    start = time.process_time()
    (model, maps), peak = with_peak_bytes(lambda: fit_tissues(values, None, spacing, count=8))
    fit_seconds, marks = time.process_time() - start, np.zeros(grid, bool)
    marks[grid[0] // 2, 50:53, 50:53] = True
    click_seconds = cpu_seconds(
        lambda: add_examples(model, values, None, spacing, examples=[marks])
    )
    figures = head.size / 1e6, fit_seconds, click_seconds, peak / maps.nbytes
    print_row(voxel_mm, *(f"{figure:.1f}" for figure in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tuning-only", action="store_true", help="skip the held-out exams")
    skipped = HELD_OUT if parser.parse_args().tuning_only else set()
    if not (folder := data_folder()):
        return
    paths = sorted((folder / "scans").glob("*.npz"))
    paths = [path for path in paths if path.stem.startswith(PREFIXES) and path.stem not in skipped]
    rng = np.random.default_rng(0)
    results = {path.stem: evaluate(load_exam(path), rng) for path in paths}
    groups = {
        "Tuning": [row for name, row in results.items() if name not in HELD_OUT],
        "Held out": [row for name, row in results.items() if name in HELD_OUT],
        "All": list(results.values()),
    }
    groups = {title: rows for title, rows in groups.items() if rows}
    print_header("Mean", *(f"{title} ({len(rows)})" for title, rows in groups.items()))
    for figure in groups["All"][0]:
        means = (np.mean([row[figure] for row in rows]) for rows in groups.values())
        print_row(figure, *(f"{mean:.3f}" for mean in means))
    print_header(
        "Voxel (mm)", "Million voxels", "Fit (CPU s)", "Click (CPU s)", "Peak memory / maps"
    )
    for voxel_mm in (2.0, 1.4, 1.0):
        print_whole_head_cost(voxel_mm)


if __name__ == "__main__":
    main()
