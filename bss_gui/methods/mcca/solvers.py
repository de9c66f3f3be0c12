"""The linear, kernel and post-nonlinear solvers of MCCA.

Each returns unmixing rows, which multiply the whitened mixtures or features to give the sources.
"""

from dataclasses import replace

import numpy as np

from bss_gui.methods.mcca.diagonalise import joint_diagonaliser, lagged_covariances
from bss_gui.methods.mcca.features import FeatureSpace, channel_bases
from bss_gui.methods.mcca.likelihood import kernel_likelihood, linear_likelihood
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.mcca.refinement import FreeForm, PostNonlinearForm, refine

# The limit on Jacobi sweeps, each of which rotates every pair of components once.
SWEEPS = 30
KERNEL_SWEEPS = 5  # Kernel spaces are larger, and further sweeps change little.
# With more sources than this, refinement skips its first rounds to save time.
MANY_SOURCES = 24
MIN_REFINED_SAMPLES = 24_576
# The budget of refinement, as the number of sources times the number of samples.
REFINED_VALUES = 1 << 19


def linear_rotation(mixtures: Mixtures) -> np.ndarray:
    """Linear MCCA: the rotation (n, n) that jointly diagonalises the lagged covariances."""
    layout = mixtures.layout
    lagged = lagged_covariances(mixtures.white, layout, layout.offsets())
    return joint_diagonaliser(lagged, SWEEPS)


def refined_rows(mixtures: Mixtures, rotation: np.ndarray, fraction: float = 1) -> np.ndarray:
    """Refine a linear solution by maximum likelihood, on `fraction` of the usual samples."""
    # Each step costs n² per sample, so many sources get fewer samples and fewer rounds.
    n = len(rotation)
    subset = mixtures.first(int(fraction * max(REFINED_VALUES // n, MIN_REFINED_SAMPLES)))
    likelihood = linear_likelihood(subset.white, subset.layout)
    return refine(likelihood, FreeForm(rotation), skip_pooling=n > MANY_SOURCES)


def diagonalise_space(space: FeatureSpace) -> tuple[np.ndarray, np.ndarray]:
    """The rotation (d, d) to all components of a kernel space, and its lagged covariances."""
    layout = space.mixtures.layout
    lagged = lagged_covariances(space.z, layout, layout.offsets())
    return joint_diagonaliser(lagged, KERNEL_SWEEPS), lagged


def post_nonlinear_rows(
    space: FeatureSpace, initial_sources: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a post-nonlinear model from the sources `initial_sources` (n, samples).

    Returns two sets of rows (n, d): linear MCCA of the linearised channels, and the
    maximum-likelihood solution that linearised them.
    """
    form = PostNonlinearForm(channel_bases(space), space.rows_for(initial_sources))
    rows = refine(kernel_likelihood(space, rng), form)
    orthonormal_rows = np.linalg.qr(rows.T)[0].T
    return linear_rotation(
        replace(space.mixtures, white=orthonormal_rows @ space.z)
    ) @ orthonormal_rows, rows
