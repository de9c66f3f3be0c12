"""The part of a tissue model that comes from examples, and the memberships that it gives.

A stroke is one connected group of marked voxels, such as a click. Each has its own intensity
distribution, and a prior probability that falls with the distance from it. The prior is tabulated
in rings, which are concentric shells around the stroke. A cell is a bin of the intensity histogram.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from bss_gui.methods.tissues.mixture import softmax

# The prior changes quickly near a stroke and slowly far from it, so the rings widen geometrically
# from about the size of a click.
RING_MM, RINGS_PER_DOUBLING = 5.0, 3
# Where the priors of several strokes add up to 1, a dissimilar voxel must be able to stay out.
MIN_BACKGROUND_PRIOR = 0.1
COUNTER_BANDWIDTH = 0.5  # In standard deviations of the image. It is about one tissue's spread.
# Beyond about this distance, a counter-example removes only voxels that look more like it than like
# an example. Without a limit, one mark at the edge of a tissue would remove half of that tissue.
COUNTER_REACH_MM = 15.0


class VoxelSample(NamedTuple):
    cells: np.ndarray  # (voxels,)
    positions: np.ndarray  # (axes, voxels), in mm.


@dataclass(frozen=True, eq=False)
class Strokes:
    """Where the strokes are, and what they look like."""

    owners: np.ndarray  # (strokes,): the example that each belongs to.
    is_counter: np.ndarray  # (strokes,): whether it is a counter-example. Those come last.
    means: np.ndarray  # (strokes, features)
    anchors: np.ndarray  # (points, axes): positions in mm that outline the strokes.
    anchor_strokes: np.ndarray  # (points,)

    def distances(self, positions: np.ndarray) -> np.ndarray:
        """The distance (strokes, n) in mm from each stroke to positions (axes, n)."""
        squares = np.full((len(self.owners), positions.shape[1]), np.inf, np.float32)
        for stroke, anchor in zip(self.anchor_strokes, self.anchors, strict=True):
            square = ((positions - anchor[:, None]) ** 2).sum(0)
            np.minimum(squares[stroke], square, out=squares[stroke])
        return np.sqrt(squares)


@dataclass(frozen=True, eq=False)
class ExampleModel:
    """Classes that are defined by examples. "Positive" strokes are those of the examples."""

    strokes: Strokes
    likelihoods: np.ndarray  # (positive strokes + 1, cells); the last row is all other tissue.
    priors: np.ndarray  # (positive strokes, rings): the prior at each distance.
    mean_priors: np.ndarray  # (positive strokes,): the prior averaged over the subject.
    blind_classes: np.ndarray  # (examples, cells): the automatic classes that contain each one.
    blind_weights: np.ndarray  # (examples,): the share of each map that comes from those classes.
    scales: np.ndarray  # (examples,): factors that bring the marked voxels near to 1.
    localised: bool = True  # Whether the positions of the strokes apply to the images.

    @property
    def n_examples(self) -> int:
        return len(self.blind_weights)

    def without_positions(self) -> Self:
        return replace(self, localised=False)

    def cell_table(self, cell_centres: np.ndarray) -> np.ndarray:
        """All that `memberships` needs to know about intensities, as (rows, cells)."""
        squares = ((cell_centres - self.strokes.means[..., None]) ** 2).sum(1)
        similarities = -squares / (2 * COUNTER_BANDWIDTH**2)
        return np.vstack([self.likelihoods, self.blind_classes, similarities], dtype=np.float32)

    def memberships_of(self, sample: VoxelSample, cell_centres: np.ndarray) -> np.ndarray:
        rows = self.cell_table(cell_centres).take(sample.cells, 1)
        return self.memberships(rows, sample.positions)

    def memberships(self, rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Memberships (examples, n) of voxels, from their columns of `cell_table` and positions."""
        likelihoods, blind, similarities = np.split(
            rows, np.cumsum([len(self.likelihoods), self.n_examples])
        )
        priors = self.mean_priors[:, None]
        if self.localised:
            distances = self.strokes.distances(positions)
            priors = _interpolate(self.priors, ring_coordinates(distances[: len(self.priors)]))
            if self.strokes.is_counter.any():
                limits = np.where(self.strokes.is_counter, np.inf, COUNTER_REACH_MM)[:, None]
                # In position, the weight of a stroke falls with the fourth power of the distance.
                similarities = similarities - 4 * np.log1p(np.minimum(distances, limits))
        shares = posterior(likelihoods, priors)[:-1]
        owned = self.strokes.owners == np.arange(self.n_examples)[:, None]
        weights = self.blind_weights[:, None]
        result = (1 - weights) * (owned[:, : len(shares)] @ shares) + weights * blind
        result *= self.scales[:, None]
        if self.localised:
            # Next to a stroke, the automatic classes of the other strokes must not outvote it.
            nearness = np.clip(2 - distances[: len(shares)] / RING_MM, 0, 1)
            result = np.maximum(result, owned[:, : len(shares)] @ (shares * nearness))
        result = np.minimum(result, 1)
        for example in np.unique(self.strokes.owners[self.strokes.is_counter]):
            # A voxel stays in the tissue if its nearest stroke, in intensity and in position, is
            # an example rather than a counter-example.
            sides = ~self.strokes.is_counter, self.strokes.is_counter
            nearest = np.array([similarities[owned[example] & side].max(0) for side in sides])
            result[example] *= softmax(nearest)[0]
        return result / np.maximum(result.sum(0), 1)


def ring_coordinates(distances: np.ndarray) -> np.ndarray:
    """Distances on a logarithmic scale, whose integer part numbers the rings around a stroke."""
    return RINGS_PER_DOUBLING * np.log2(1 + distances / RING_MM)


def posterior(likelihoods: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """Bayes' rule for the strokes and, in the last row, the background that has the other prior."""
    background = np.maximum(1 - priors.sum(0, keepdims=True), MIN_BACKGROUND_PRIOR)
    joint = likelihoods * np.vstack([priors, background])
    return joint / (joint.sum(0) + 1e-30)


def _interpolate(priors: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    middles = np.arange(priors.shape[1]) + 0.5
    pairs = zip(coordinates, priors, strict=True)
    return np.array([np.interp(row, middles, prior) for row, prior in pairs], np.float32)
