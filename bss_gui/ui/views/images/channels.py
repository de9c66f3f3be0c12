"""The channels as pictures, as loaded or as prepared."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import Plane
from bss_gui.core.result import Result
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.images.tiles import ARBITRARY_UNITS, Bar
from bss_gui.workflow.styles import channel_values


@dataclass(frozen=True, eq=False)
class ShownChannel:
    data: Dataset  # The loaded or the prepared.
    index: int  # In that.
    bar: Bar
    remark: str = ""

    def picture(self, plane: Plane, step: int = 1) -> np.ndarray:
        return self.bar.scale.paint(plane.read(self.data, self.index, step))


def was_changed(result: Result | None) -> bool:
    """Whether the preparation altered any picture."""
    return result is not None and (result.corrections.motion is not None or _rescaled(result))


def shows_prepared(document: Document) -> bool:
    result, chosen = document.result, document.view.showing.prepared
    if result is None or not was_changed(result):
        return False
    if chosen is None:  # Maps line up with the corrected frames, not with the loaded ones.
        return result.corrections.motion is not None and not result.corrections.baseline_frames
    return chosen


def shown_channel(document: Document, channel: int) -> ShownChannel:
    """A channel, counted among the loaded ones, as the user has asked to see it."""
    loaded, run = document.data, document.run
    assert loaded is not None
    data, index, remark = loaded, channel, ""
    scaled_like, prefix = (loaded, channel), ""
    unit = (loaded.channel_units[channel] if loaded.channel_units else "") or ARBITRARY_UNITS
    if run and shows_prepared(document):
        kept = run.result.kept_channels
        if channel not in kept:
            remark = "left out"
        else:
            data, index = run.result.prepared, kept.index(channel)
            # Otherwise the grey scale stays, so that only the motion differs between the two.
            if _rescaled(run.result):
                scaled_like, prefix = (data, index), f"run/{run.number}/"
                unit = unit if run.result.corrections.gains is None else ARBITRARY_UNITS
    key, scale = document.contrast.channel_scale(*scaled_like, prefix)
    name = "All channels" if loaded.axis else loaded.channel_names[channel]
    bar = Bar(scale, unit, name, key, partial(channel_values, *scaled_like))
    return ShownChannel(data, index, bar, remark)


def _rescaled(result: Result) -> bool:
    return not result.corrections.keeps_units or result.corrections.dark_levels is not None
