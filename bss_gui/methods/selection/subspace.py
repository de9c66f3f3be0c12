"""The signal subspace of data that has no noise floor, and the most sources that it supports.

In a real scan, noise, motion and a spread of relaxation times fill every principal component. The
components are therefore ranked by their covariance between pixels a short distance apart, which a
source has and noise does not, as in maximum autocorrelation factor analysis.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.methods.assessment.spectrum import (
    MAX_COUNT_IN_TISSUE,
    MAX_NOISE_SPREAD,
    Components,
    SpectrumAnalysis,
    channel_weights,
    principal_components,
    spatial_structure,
)
from bss_gui.methods.sampling.samples import Samples

# More components are kept than there can be sources, so that unusual curves stay separate.
EXTRA_COMPONENTS = 8
# A component can be a source if it has this fraction of the first one's amplitude, and this
# fraction of the variance that the earlier components leave. Motion and a spread of relaxation
# times give many weaker components of similar size.
MIN_AMPLITUDE, MIN_REMAINING_VARIANCE = 0.01, 0.33
# A component has full weight if this fraction of its variance is shared between nearby pixels. The
# weight has a floor, because a finely textured source shares none.
FULL_WEIGHT_FRACTION, MIN_WEIGHT = 0.5, 0.2


@dataclass(frozen=True, eq=False)
class SignalSubspace:
    """The leading d components of the samples, ranked by the variance that is not noise."""

    smoothed: np.ndarray  # The samples, lightly smoothed unless their neighbours are uncorrelated.
    components: Components
    # (d,): weights that are low for noisy components, as in Wiener's filter.
    reliability: np.ndarray

    @property
    def max_sources(self) -> int:
        """The largest number of sources that the components support."""
        variances = self.components.variances
        is_strong = (self.components.spectrum > MIN_AMPLITUDE) & (
            variances > MIN_REMAINING_VARIANCE * np.cumsum(variances[::-1])[::-1]
        )
        return int(np.flatnonzero(is_strong[:MAX_COUNT_IN_TISSUE]).max(initial=0)) + 1


def signal_subspace(samples: Samples, analysis: SpectrumAnalysis, min_size: int) -> SignalSubspace:
    """Find a subspace that has room for at least `min_size` sources."""
    size = analysis.count
    if not analysis.count_is_known:
        size = min(size, max(min_size, MAX_COUNT_IN_TISSUE) + EXTRA_COMPONENTS)
    leading = slice(max(size, min_size))
    (second_component,) = analysis.equalised.scores(samples.values, slice(1, 2))
    has_structure = spatial_structure(second_component, samples) ** 2 > MAX_NOISE_SPREAD
    smoothed = samples.tiles.smoothed(samples.values) if has_structure else samples.values
    weights = channel_weights(samples, analysis)
    principal = principal_components(smoothed @ smoothed.T / samples.count, weights, samples)
    directions, variances = principal.directions[:, leading], principal.variances[leading]
    if not has_structure:
        kept = Components(weights, directions, variances)
        return SignalSubspace(smoothed, kept, np.ones(len(variances)))
    # Smoothing reaches less far than the lag, so these products have none of the pixels' own noise.
    products = samples.tiles.lagged_products(
        principal.scores(samples.values, leading), principal.scores(smoothed, leading)
    )
    lagged_variances, rotation = np.linalg.eigh(products)
    lagged_variances, rotation = np.maximum(lagged_variances[::-1], 0), rotation[:, ::-1]
    fractions = lagged_variances / np.maximum(variances @ rotation**2, 1e-300)
    return SignalSubspace(
        smoothed,
        Components(weights, directions @ rotation, lagged_variances),
        np.clip(fractions / FULL_WEIGHT_FRACTION, MIN_WEIGHT, 1),
    )
