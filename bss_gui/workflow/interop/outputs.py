"""Converts datasets and results to nibabel images, MNE recordings and notebook output."""

from base64 import b64encode
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.result import Result, checks_of
from bss_gui.io.mne_raw import to_raw
from bss_gui.workflow.workspace import as_workspace

if TYPE_CHECKING:
    from mne.io import RawArray
    from nibabel import Nifti1Image

_NOTEBOOK_DPI = 192  # This is twice the CSS resolution, for high-density screens.


class InteractiveResult(Result):
    """The `Result` that scripts receive. Its methods need layers that `core` cannot import."""

    @classmethod
    def of(cls, result: Result) -> "InteractiveResult":
        return cls(**vars(result))

    def to_nibabel(self) -> "Nifti1Image":
        """The maps as an image of (x, y, z, sources), with the geometry of the data."""
        return to_nibabel(self.data, self.sources)

    def _repr_html_(self) -> str:
        """The summary, the warnings and the default figure, which Jupyter shows for a result."""
        from bss_gui.workflow.figure.drawing import draw_figure
        from bss_gui.workflow.figure.panels import default_layout

        workspace = as_workspace(self)
        with draw_figure(workspace, default_layout(workspace)) as canvas:
            png, points = canvas.encoded("png", _NOTEBOOK_DPI), canvas.width
        warnings = "".join(
            f"<li><b>{escape(check.topic)}:</b> {escape(check.finding)}</li>"
            for check in checks_of(self)
            if check.level == "warning"
        )
        return (
            f"<p><code>{escape(repr(self))}</code></p><ul>{warnings}</ul>"
            f'<img alt="The sources" style="width: {points:.0f}pt; max-width: 100%" '
            f'src="data:image/png;base64,{b64encode(png).decode()}">'
        )


def to_nibabel(data: Dataset, values: ArrayLike | None = None) -> "Nifti1Image":
    """Convert images to a NIfTI image in memory, with the header that `export` would write.

    Args:
        data: A data set, such as `result.prepared` or what `without_sources` returns.
        values: An array to convert instead of the data's own values. It is shaped like one channel
            of `data.values`, or has a further axis in front.

    Example:
        >>> data = example("perfusion")
        >>> to_nibabel(data, data.values[0] > 10).shape
        (160, 160, 1)
    """
    from bss_gui.io.formats.nifti import to_image

    if not isinstance(data, Dataset):
        raise BssError("Pass a data set from bss_gui.load. A result has a to_nibabel() method.")
    return to_image(data.values if values is None else np.asarray(values), data)


def to_mne(data: Dataset) -> "RawArray":
    """Convert a recording to an MNE `Raw`.

    If the data came from a `Raw`, the new one has its channel order, types, bad channels, montage
    and annotations, and the channels that were not separated are unchanged.

    Args:
        data: A data set of signals, such as what `without_sources` returns.

    Example:
        >>> cleaned = to_mne(without_sources(separate(raw, "mcca"), "Source 1"))
    """
    if not isinstance(data, Dataset):
        raise BssError("Pass a data set, such as bss_gui.without_sources(result, sources).")
    return to_raw(data)
