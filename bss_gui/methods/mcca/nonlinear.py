"""Solutions in a kernel space, as rows that take its features to the sources."""

from dataclasses import replace

import numpy as np

from bss_gui.methods.mcca.diagonalise import joint_diagonaliser, lagged_covariances
from bss_gui.methods.mcca.features import FeatureSpace, channel_bases
from bss_gui.methods.mcca.likelihood import kernel_likelihood
from bss_gui.methods.mcca.linear import linear_rotation
from bss_gui.methods.mcca.refinement import SensorForm, refine

SWEEPS = 5


def diagonalised(space: FeatureSpace) -> tuple[np.ndarray, np.ndarray]:
    """The rotation to all components of the space, and its lagged covariances."""
    layout = space.mixtures.layout
    lagged = lagged_covariances(space.z, layout, layout.offsets())
    return joint_diagonaliser(lagged, SWEEPS), lagged


def sensor_rows(
    space: FeatureSpace, start: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """With a curve on each channel: the rows by linear MCCA, and by refinement from `start`."""
    form = SensorForm(channel_bases(space), space.rows_for(start))
    rows = refine(kernel_likelihood(space, rng), form)
    # Once the channels are straight, the mixing is linear again.
    white = np.linalg.qr(rows.T)[0].T
    return linear_rotation(replace(space.mixtures, white=white @ space.z)) @ white, rows
