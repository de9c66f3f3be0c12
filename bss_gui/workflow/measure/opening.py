"""Opening files that are to be measured."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.limits import MAX_CHANNELS
from bss_gui.methods.quantities.catalogue import models_for
from bss_gui.workflow.loading import load


def load_curves(paths: Sequence[Path], **options: Any) -> Dataset:
    """As `load` does, except that a table with a curve in each column has its rows as channels."""
    data = load(paths, **options)
    may_turn = data.is_signal and data.n_samples <= MAX_CHANNELS and "channel_axis" not in options
    if may_turn and not models_for(data.acquisition):
        with suppress(BssError):
            turned = load(paths, channel_axis=0, **options)
            return turned if models_for(turned.acquisition) else data
    return data
