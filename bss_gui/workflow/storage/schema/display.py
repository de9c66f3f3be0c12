"""How a project's images are shown."""

import math
from typing import Any

from bss_gui.core.colour_maps import colour_table
from bss_gui.core.display import BACKDROPS, MODES, Display, Style
from bss_gui.core.rendering import Levels
from bss_gui.workflow.storage.codecs import (
    FLAG,
    NUMBER,
    TEXT,
    WHOLE,
    Arrays,
    Codec,
    listed,
    named,
    one_of,
    optional,
    record,
)


def _checked_style(
    limits: Levels | None = None, threshold: float | None = None, colour_map: str | None = None
) -> Style:
    if limits is not None:
        low, high = limits
        if not -math.inf < low < high < math.inf:
            raise ValueError(f"the limits {low} and {high} are not a range")
    if colour_map is not None:
        colour_table(colour_map)
    return Style(limits, threshold, colour_map)


def _read_stretch(saved: Any, arrays: Arrays) -> tuple[float, float]:
    first, last = listed(NUMBER).read(saved, arrays)
    if not -math.inf < first <= last < math.inf:
        raise ValueError(f"the samples {first} and {last} are not a range")
    return first, last


STRETCH = optional(Codec(listed(NUMBER).write, _read_stretch))
STYLE = record(
    _checked_style,
    limits=optional(listed(NUMBER)),
    threshold=optional(NUMBER),
    colour_map=optional(TEXT),
)
DISPLAY = record(
    Display,
    position=optional(listed(WHOLE)),
    normal=optional(WHOLE),
    three_planes=FLAG,
    zoom=NUMBER,
    centre=optional(listed(NUMBER)),
    channel=WHOLE,
    all_channels=FLAG,
    prepared=optional(FLAG),
    mode=one_of(*MODES),
    backdrop=one_of(*BACKDROPS),
    opacity=NUMBER,
    enlarged=optional(TEXT),
    stretch=STRETCH,
    styles=named(STYLE),
)
