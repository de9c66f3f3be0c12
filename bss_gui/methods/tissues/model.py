"""The fitted tissue model, and how it computes membership maps.

A cell is a bin of the intensity histogram. An automatic class comes from the unsupervised fit, and
an example class from voxels that the user marked.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.parallel import in_threads
from bss_gui.methods.tissues import spatial
from bss_gui.methods.tissues.example_model import ExampleModel
from bss_gui.methods.tissues.features import FeatureTransform, winsorise
from bss_gui.methods.tissues.images import MaskedImages
from bss_gui.methods.tissues.missing import impute_features, marginalise
from bss_gui.methods.tissues.quantiser import Quantiser

# Eight maps can be viewed together. The cost of a fit grows with the square of the count.
DEFAULT_MAX_COUNT, MAX_COUNT = 8, 32
# This removes speckle from the maps. More would blur the cortex and small lesions.
SMOOTHING_MM = 1.0
# The prior looks a few voxels beyond the smoothing. Its floor lets an isolated lesion appear.
LOCAL_PRIOR_MM, LOCAL_PRIOR_FLOOR = 6.0, 0.02
# Both are below 1 because the local prior is itself estimated from the intensities.
INTENSITY_POWER, LOCAL_PRIOR_POWER = 0.8, 0.5


@dataclass(frozen=True, eq=False)
class TissueModel:
    """A lookup table from quantised intensities to class probabilities."""

    tag: ClassVar[str] = "tissues"
    gives_abundances: ClassVar[bool] = False
    gives_memberships: ClassVar[bool] = True

    transform: FeatureTransform
    quantiser: Quantiser
    cell_centres: np.ndarray  # (features, cells)
    cell_frequencies: np.ndarray  # (cells,): the share of the fitted voxels in each cell.
    probabilities: np.ndarray  # (classes, cells)
    order: np.ndarray  # (sources,): the class that each map shows, counting examples first.
    signatures: np.ndarray  # (channels, sources): mean intensities in the fitted subject.
    channel_means: np.ndarray  # (channels,): over the fitted voxels.
    channel_spreads: np.ndarray  # (channels,): standard deviations; zero for an unused channel.
    reproducibility: np.ndarray  # (sources,): split-half correlations, from 0 to 1.
    examples: ExampleModel | None = None

    @property
    def n_sources(self) -> int:
        return len(self.order)

    @property
    def n_channels(self) -> int:
        return len(self.signatures)

    @property
    def mixing(self) -> np.ndarray:
        return self.signatures

    def apply(self, samples: np.ndarray) -> np.ndarray:
        raise BssError("A voxel's tissue depends on its neighbours, so whole images are needed.")

    def rebuild(self, sources: np.ndarray) -> np.ndarray:
        """The intensities that the memberships predict: an average of the tissues' means."""
        return self.signatures @ sources

    def with_mixing(self, mixing: np.ndarray) -> Self:
        raise BssError("A tissue's signature is its mean intensity, so it cannot be edited.")

    def with_intensities(
        self, images: MaskedImages, maps: np.ndarray, fit_mask: np.ndarray | None = None
    ) -> Self:
        """The model with the mean intensities of these images. Its maps do not depend on them."""
        region = images.fit_region(fit_mask)
        used = np.where(self.transform.weights[:, None] > 0, images.sample(region), 0)
        measured = [row[np.isfinite(row)] for row in used]
        rows = [winsorise(row[None]) if row.size else np.zeros(1) for row in measured]
        return replace(
            self,
            signatures=np.nan_to_num(mean_intensities(images, maps, region)),
            channel_means=np.array([row.mean() for row in rows]),
            channel_spreads=np.array([row.std() for row in rows]),
        )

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
        if self.examples is None:
            return self
        return replace(self, examples=self.examples.without_positions())

    def without_marks(self) -> Self:
        """The model without the examples that were marked in these images. Borrowed ones stay."""
        if self.examples is None or not self.examples.localised:
            return self
        n_examples = self.examples.n_examples
        automatic = self.with_sources(np.flatnonzero(self.order >= n_examples).tolist())
        return replace(automatic, order=automatic.order - n_examples, examples=None)

    def with_examples_as_classes(self) -> Self:
        """The model in which any examples are automatic classes, defined by intensity alone."""
        if self.examples is None:
            return self
        examples = self.examples.without_positions()
        shares = examples.memberships(examples.cell_table(self.cell_centres), np.empty(0))
        table = np.vstack([shares, self.probabilities * np.maximum(1 - shares.sum(0), 0)])
        return replace(self, probabilities=table, examples=None)

    def memberships(
        self, values: np.ndarray, mask: np.ndarray | None = None, spacing: spatial.Spacing = None
    ) -> np.ndarray:
        """Maps (sources, *grid) in float32, which sum to 1 in the mask and are 0 outside it.

        The arguments are as for `fit_tissues`. The images may be of another subject, with other
        scanner gains, but must have the same contrasts in the same order.
        """
        images = MaskedImages.from_arrays(values, mask, spacing)
        return self.memberships_from_cells(images, *self.cell_image(images))

    def cell_image(self, images: MaskedImages) -> tuple[np.ndarray, np.ndarray]:
        """The cell of each voxel in the subject's box, and the voxels that have every channel.

        The cell is -1 outside the subject, and is imputed where a channel is missing.
        """
        if len(images.values) != self.n_channels:
            raise BssError(
                f"The tissue model was fitted to {self.n_channels} channels, but these images "
                f"have {len(images.values)}. Open the same contrasts, or fit a new model."
            )
        features, is_complete = self.transform.apply(images)
        impute_features(features, is_complete, images, self.transform)
        return self.quantiser.cell_image(features, images.mask), is_complete

    def memberships_from_cells(
        self, images: MaskedImages, cells: np.ndarray, is_complete: np.ndarray
    ) -> np.ndarray:
        """As `memberships`, for a caller that already has the `cell_image`."""
        table = self.probabilities
        if self.examples is not None:
            table = np.vstack([table, self.examples.cell_table(self.cell_centres)])
        table, columns = self._extend_to_missing_channels(table, images, cells, is_complete)
        automatic, example_table = np.split(table, [len(self.probabilities)])
        automatic = automatic**INTENSITY_POWER
        priors, steps = _local_priors(automatic, columns, images)
        maps = np.zeros((self.n_sources, *images.grid), np.float32)
        cropped = [image[images.box] for image in maps]

        def classify(slab: slice) -> None:
            examples = self._example_memberships(example_table, images, columns, slab)
            joint = automatic.take(columns[slab], 1)
            joint *= spatial.upsample(priors, steps, columns.shape, slab)
            joint *= np.maximum(1 - examples.sum(0), 0) / (joint.sum(0) + 1e-30)
            classes = [*examples, *joint]
            for image, index in zip(cropped, self.order, strict=True):
                image[slab] = classes[index]

        spatial.for_each_slab(classify, columns.shape, "Computing tissue maps")
        sigmas = SMOOTHING_MM / images.spacing
        normaliser = spatial.masked_normaliser(images.mask, sigmas)

        def smooth(image: np.ndarray) -> None:
            np.multiply(spatial.smooth_in_place(image, sigmas), normaliser, out=image)

        in_threads(smooth, cropped, "Smoothing tissue maps")
        return maps

    def _example_memberships(
        self, table: np.ndarray, images: MaskedImages, columns: np.ndarray, slab: slice
    ) -> np.ndarray:
        """The memberships (examples, *slab shape) of the example classes, before smoothing."""
        mask = images.mask[slab]
        if self.examples is None:
            return np.zeros((0, *mask.shape), np.float32)
        result = np.zeros((self.examples.n_examples, *mask.shape), np.float32)
        positions = images.positions(np.flatnonzero(mask) + slab.start * mask[0].size)
        result[:, mask] = self.examples.memberships(table.take(columns[slab][mask], 1), positions)
        return result

    def _extend_to_missing_channels(
        self, table: np.ndarray, images: MaskedImages, cells: np.ndarray, is_complete: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Extend a table (rows, cells) to all voxels, and give the column of each voxel.

        Voxels that lack a channel get extra columns, which are marginalised over that channel.
        The last column is zero, for the voxels outside the mask.
        """
        tables, columns = [table], cells.copy()
        for voxels, labels, weights in marginalise(
            images, is_complete, self.transform, self.cell_centres, self.cell_frequencies
        ):
            columns.put(voxels, labels + sum(each.shape[1] for each in tables))
            tables.append(table @ weights)
        tables.append(np.zeros((len(table), 1)))
        return np.hstack(tables, dtype=np.float32), columns


def _local_priors(
    table: np.ndarray, columns: np.ndarray, images: MaskedImages
) -> tuple[np.ndarray, np.ndarray]:
    """How common each class is around each voxel, on a coarser grid with the returned steps."""
    steps = spatial.coarse_steps(images.spacing, LOCAL_PRIOR_MM / 2)
    sigmas = LOCAL_PRIOR_MM / (images.spacing * steps)
    shares = (table / (table.sum(0) + 1e-30)).take(spatial.subsample(columns, steps), 1)
    for image in shares:
        spatial.smooth_in_place(image, sigmas)
    shares /= shares.sum(0) + 1e-30
    shares += LOCAL_PRIOR_FLOOR
    shares **= LOCAL_PRIOR_POWER
    return shares, steps


def mean_intensities(images: MaskedImages, maps: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Each tissue's mean (channels, sources) over a cropped region; NaN for an absent channel."""
    indices = spatial.sample_voxels(region, 100_000, np.random.default_rng(0))
    voxels = np.unravel_index(indices, region.shape)
    # Squaring reduces the weight of boundary voxels, whose intensities are mixed.
    weights = np.array([image[images.box][voxels] for image in maps], float) ** 2 + 1e-30
    values = images.values_at(indices)
    finite = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(finite, values, 0) @ weights.T / (finite @ weights.T)
