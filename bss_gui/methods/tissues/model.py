"""The fitted tissue model, and how it computes membership maps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.methods.tissues import spatial
from bss_gui.methods.tissues.features import FEATURE_LIMIT, FeatureTransform, Subject
from bss_gui.methods.tissues.mixture import softmax
from bss_gui.methods.tissues.quantiser import Quantiser, cell_means

SMOOTHING_MM = 1.0
MARGINAL_CELLS, MARGINAL_BANDWIDTH = 500, 0.2


@dataclass(frozen=True, eq=False)
class TissueModel:
    """A lookup table from quantised intensities to class probabilities."""

    tag: ClassVar[str] = "tissues"

    transform: FeatureTransform
    quantiser: Quantiser
    cell_centres: np.ndarray  # (features, cells)
    cell_frequencies: np.ndarray  # (cells,): the share of the fitted voxels in each cell.
    probabilities: np.ndarray  # (classes, cells)
    order: np.ndarray  # (sources,): the class that each map shows.
    signatures: np.ndarray  # (channels, sources): mean intensities in the fitted subject.
    reproducibility: np.ndarray  # (sources,): split-half correlations, from 0 to 1.

    @property
    def n_sources(self) -> int:
        return len(self.order)

    @property
    def n_channels(self) -> int:
        return len(self.signatures)

    def with_sources(self, order: Sequence[int]) -> Self:
        """The model that gives these maps, counted from 0, in this order."""
        chosen = list(order)
        return replace(
            self,
            order=self.order[chosen],
            signatures=self.signatures[:, chosen],
            reproducibility=self.reproducibility[chosen],
        )

    def for_other_subjects(self) -> Self:
        """The model without the positions of any examples, which hold for one subject only."""
        return self

    def memberships(
        self, values: np.ndarray, mask: np.ndarray | None = None, spacing: spatial.Spacing = None
    ) -> np.ndarray:
        """Maps (sources, *grid) in float32, which sum to 1 in the mask and are 0 outside it.

        The arguments are as for `fit_tissues`. The images may be of another subject, with other
        scanner gains, but must have the same contrasts in the same order.
        """
        subject = Subject.from_arrays(values, mask, spacing)
        return self.memberships_from_cells(subject, self.cell_image(subject))

    def cell_image(self, subject: Subject) -> np.ndarray:
        """The cell of each voxel in the subject's box; -1 outside it or where a channel is NaN."""
        if len(subject.values) != self.n_channels:
            raise BssError(
                f"The tissue model was fitted to {self.n_channels} channels, but these images "
                f"have {len(subject.values)}. Open the same contrasts, or fit a new model."
            )
        return self.quantiser.cell_image(*self.transform.apply(subject))

    def memberships_from_cells(self, subject: Subject, cells: np.ndarray) -> np.ndarray:
        """As `memberships`, for a caller that already has the `cell_image`."""
        table, columns = self._extend_to_missing_channels(subject, cells)
        sigmas = SMOOTHING_MM / subject.spacing
        normaliser = spatial.masked_normaliser(subject.mask, sigmas)
        maps = np.zeros((self.n_sources, *subject.grid), np.float32)
        for index in tracked(range(self.n_sources), "Computing tissue maps"):
            image = spatial.smooth(table[self.order[index]].take(columns), sigmas)
            np.multiply(image, normaliser, out=maps[index][subject.box])
        return maps

    def _extend_to_missing_channels(
        self, subject: Subject, cells: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A table of class probabilities, and the column of it for each voxel.

        Voxels that lack a channel get extra columns, which are marginalised over that channel.
        The last column is zero, for the voxels outside the mask.
        """
        tables, columns = [self.probabilities], cells
        incomplete = np.flatnonzero(subject.mask & (cells < 0))
        if incomplete.size:
            columns, gains = cells.copy(), self.transform.gains(subject)
            used = np.flatnonzero(self.transform.weights)
            voxels = np.unravel_index(incomplete, cells.shape)
            points = np.array(
                [self.transform.standardise(subject.values[c][voxels], gains[c], c) for c in used]
            )
            for members in _group_by_pattern(np.isfinite(points)):
                observed = np.isfinite(points[:, members[0]])
                table, labels = self._marginalise(used[observed], points[observed][:, members])
                columns.flat[incomplete[members]] = labels + sum(each.shape[1] for each in tables)
                tables.append(table)
        tables.append(np.zeros((len(self.probabilities), 1)))
        return np.hstack(tables, dtype=np.float32), columns

    def _marginalise(
        self, channels: np.ndarray, points: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Quantise standardised values of some channels, and classify them by kernel regression."""
        if not channels.size:
            priors = self.probabilities @ self.cell_frequencies
            return priors[:, None], np.zeros(points.shape[1], np.intp)
        basis, loadings = np.linalg.qr(self.transform.axes[:, channels].T)
        points = np.clip(basis.T @ points, -FEATURE_LIMIT, FEATURE_LIMIT).astype(np.float32)
        quantiser = Quantiser.fit(points[:, :: points.shape[1] // 20_000 + 1], MARGINAL_CELLS)
        labels = quantiser.cells(points)
        queries, known = cell_means(points, labels, quantiser.n_cells), loadings @ self.cell_centres
        logits = (known.T @ queries - (known**2).sum(0)[:, None] / 2) / MARGINAL_BANDWIDTH**2
        return self.probabilities @ softmax(logits + np.log(self.cell_frequencies)[:, None]), labels


def _group_by_pattern(flags: np.ndarray) -> list[np.ndarray]:
    """The indices of each set of identical columns."""
    packed = np.packbits(flags, axis=0)
    order = np.lexsort(packed)
    return np.split(order, np.flatnonzero(np.diff(packed[:, order]).any(0)) + 1)


def mean_intensities(subject: Subject, maps: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Each tissue's mean (channels, sources) over a cropped region; NaN for an absent channel."""
    indices = spatial.sample_voxels(region, 100_000, np.random.default_rng(0))
    voxels = np.unravel_index(indices, region.shape)
    # Squaring reduces the weight of boundary voxels, whose intensities are mixed.
    weights = maps[:, *subject.box][:, *voxels].astype(float) ** 2 + 1e-30
    values = subject.values[:, *voxels]
    finite = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(finite, values, 0) @ weights.T / (finite @ weights.T)
