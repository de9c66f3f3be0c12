"""Describing tissues by their contrast pattern. A description is never a diagnosis."""

from collections.abc import Sequence

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.methods.tissues.model import TissueModel

# In standard deviations: a difference that is visible at ordinary window settings, and one that
# only a few percent of the voxels reach.
NOTABLE_DEVIATION, STRONG_DEVIATION = 0.5, 2.0
MAX_NAMED_CONTRASTS = 4  # A longer list would not fit in a caption.


def describe_tissues(model: TissueModel, names: Sequence[str] | None = None) -> list[str]:
    """For each map, a phrase such as "bright on FLAIR, dark on T1w".

    Bright and dark are relative to the mean of the fitted voxels, in units of their standard
    deviation. The strongest deviation comes first. `names` has one name for each channel.
    """
    if names is None:
        names = [f"channel {number}" for number in range(1, model.n_channels + 1)]
    if len(names) != model.n_channels:
        raise BssError(f"There are {model.n_channels} channels, but {len(names)} contrast names.")
    spreads = np.where(model.channel_spreads > 0, model.channel_spreads, np.inf)
    deviations = np.nan_to_num((model.signatures.T - model.channel_means) / spreads)
    return [_describe(row, names) for row in deviations]


def _describe(deviations: np.ndarray, names: Sequence[str]) -> str:
    groups: dict[str, list[int]] = {}
    for channel in np.argsort(-np.abs(deviations), kind="stable"):
        if (size := abs(deviations[channel])) >= NOTABLE_DEVIATION:
            word = "bright" if deviations[channel] > 0 else "dark"
            groups.setdefault("very " * int(size >= STRONG_DEVIATION) + word, []).append(channel)
    phrases = [f"{word} on {_list_names(channels, names)}" for word, channels in groups.items()]
    return ", ".join(phrases) or "intermediate intensity"


def _list_names(channels: list[int], names: Sequence[str]) -> str:
    if len(channels) > MAX_NAMED_CONTRASTS:
        return f"{names[channels[0]]} and {len(channels) - 1} other channels"
    *others, last = (names[channel] for channel in sorted(channels))
    return f"{', '.join(others)} and {last}" if others else last
