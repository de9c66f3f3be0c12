"""Checks of how far a fit can be trusted, and the spectrum that they share."""

from collections.abc import Sequence

import numpy as np

from bss_gui.core.check import source_name
from bss_gui.core.formatting import truncated_list


def list_sources(
    sources: Sequence[int], values: np.ndarray | None = None, spec: str = ".0%"
) -> str:
    """Name sources in a finding, each with its entry of `values`, as in "Source 2 (61%)"."""
    names = [source_name(i) + ("" if values is None else f" ({values[i]:{spec}})") for i in sources]
    return " and ".join(names) if len(names) == 2 else truncated_list(names, 8)
