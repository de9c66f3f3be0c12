"""The figure that a project or a recipe keeps."""

from bss_gui.workflow.figure.layout import FORMATS, GROUNDS, KINDS, FigureLayout, FigurePanel
from bss_gui.workflow.storage.codecs import (
    FLAG,
    NUMBER,
    TEXT,
    WHOLE,
    listed,
    one_of,
    optional,
    record,
)
from bss_gui.workflow.storage.schema.display import STRETCH

FIGURE = record(
    FigureLayout,
    panels=listed(record(FigurePanel, kind=one_of(*KINDS), layer=TEXT)),
    width=NUMBER,
    columns=optional(WHOLE),
    font_size=NUMBER,
    ground=one_of(*GROUNDS),
    letters=FLAG,
    outlines=FLAG,
    slice=optional(WHOLE),
    normal=optional(WHOLE),
    anatomy=WHOLE,
    stretch=STRETCH,
    format=one_of(*FORMATS),
    resolution=WHOLE,
)
