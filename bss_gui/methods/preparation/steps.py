"""The preparation steps, in their order."""

from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Check
from bss_gui.core.progress import Progress
from bss_gui.methods.preparation.settings import Preparation


def prepare(
    data: Dataset, preparation: Preparation, progress: Progress
) -> tuple[Dataset, tuple[Check, ...]]:
    """The data as a method should see it, and what there is to say about motion and the steps."""
    if preparation.leave_out:
        kept = [i for i in range(data.n_channels) if i + 1 not in preparation.leave_out]
        data = data.with_channels(kept)
    return data, ()
