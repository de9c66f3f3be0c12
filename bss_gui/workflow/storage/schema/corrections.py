"""What preparation found and did."""

from bss_gui.core.corrections import Corrections, Motion
from bss_gui.workflow.storage.codecs import ARRAY, FLAG, NUMBER, WHOLE, listed, optional, record
from bss_gui.workflow.storage.schema.fits import CHECK

_MOTION = record(
    Motion,
    displacements=ARRAY,
    reference=WHOLE,
    largest_shift=NUMBER,
    rigid=FLAG,
    misfit_left=NUMBER,
    border=listed(listed(WHOLE)),
)
CORRECTIONS = record(
    Corrections,
    motion=optional(_MOTION),
    dark_levels=optional(ARRAY),
    gains=optional(ARRAY),
    baseline_frames=WHOLE,
    filter_sections=optional(ARRAY),
    weights=optional(ARRAY),
    photon_noise=FLAG,
    checks=listed(CHECK),
)
