import numpy as np
import pytest

# The intensities of four tissues in three contrasts. The last tissue is a small lesion.
INTENSITIES = np.array([[30, 200, 30], [110, 100, 120], [160, 70, 90], [100, 150, 200]], float)


def _phantom(grid=(3, 56, 64), seed=0, lesions=((28, 18),), intensities=INTENSITIES):
    """Noisy images of concentric tissues in air, and the mask of each tissue."""
    rows, columns = np.indices(grid)[-2:]
    radius = np.hypot(rows / grid[-2] - 0.5, columns / grid[-1] - 0.5)
    labels = np.select([radius < 0.1, radius < 0.33, radius < 0.47], [0, 2, 1], -1)
    for row, column in lesions:
        labels[np.hypot(rows - row, columns - column) < 4.5] = 3
    tissues = np.array([labels == label for label in range(4)])
    values = np.tensordot(intensities.T, tissues, 1)
    values += np.random.default_rng(seed).normal(0, 5, values.shape) * tissues.any(0)
    return values.astype(np.float32), tissues


@pytest.fixture(scope="session")
def phantom():
    return _phantom
