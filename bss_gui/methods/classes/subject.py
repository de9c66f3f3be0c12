"""Which voxels get a class."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import Progress
from bss_gui.methods.sampling.foreground import survey


def subject_of(data: Dataset, mask: np.ndarray | None, progress: Progress) -> np.ndarray:
    return survey(data, mask, keep_air=mask is not None, progress=progress).foreground
