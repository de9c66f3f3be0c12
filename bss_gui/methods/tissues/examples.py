"""Tissues defined by example: marked voxels add classes to a blind model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.methods.tissues import mixture, spatial
from bss_gui.methods.tissues.features import Subject
from bss_gui.methods.tissues.fitting import DEFAULT_MAX_COUNT
from bss_gui.methods.tissues.model import TissueModel, mean_intensities


def add_examples(
    model: TissueModel,
    values: np.ndarray,
    mask: np.ndarray | None = None,
    spacing: spatial.Spacing = None,
    *,
    examples: Sequence[np.ndarray],
    counter_examples: Sequence[np.ndarray | None] | None = None,
    max_count: int = DEFAULT_MAX_COUNT,
) -> tuple[TissueModel, np.ndarray]:
    """Add a class for each example to a blind model, and return the new model and its maps."""
    subject = Subject.from_arrays(values, mask, spacing)
    cells, blind = model.cell_image(subject), model.probabilities
    statistics = mixture.sufficient_statistics(model.cell_centres)
    rows, kept = [], list(range(len(blind)))
    for number, example in enumerate(examples, 1):
        marked = cells[subject.crop(example, "example") & (cells >= 0)]
        if not marked.size:
            raise BssError(f"Example {number} marks no voxel that has all the contrasts.")
        shares = blind[:, marked].mean(1)
        weights = np.vstack(
            [blind * model.cell_frequencies, np.bincount(marked, None, len(blind.T))]
        )
        masses, means, covariances = mixture.estimate_gaussians(weights, statistics, 0.1)
        masses[-1] = shares @ masses[:-1]
        own = mixture.softmax(mixture.log_densities(masses, means, covariances, statistics))[-1]
        rows.append(own + (shares / shares.max()) ** 2 @ blind)
        if kept and len(kept) + number > max_count:
            kept.pop(int(shares[kept].argmax()))
    table = np.vstack([rows, blind[kept] * np.clip(1 - np.sum(rows, 0), 1e-3, 1)], dtype="f4")
    model = replace(
        model,
        probabilities=table / table.sum(0),
        order=np.arange(len(table)),
        reproducibility=np.r_[np.full(len(rows), np.nan), model.reproducibility[kept]],
    )
    maps = model.memberships_from_cells(subject, cells)
    return replace(model, signatures=mean_intensities(subject, maps, subject.mask)), maps
