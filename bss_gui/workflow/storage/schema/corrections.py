"""What preparation found."""

from bss_gui.core.corrections import Corrections
from bss_gui.workflow.storage.codecs import (
    ARRAY,
    listed,
    optional,
    record,
)
from bss_gui.workflow.storage.schema.fits import CHECK

CORRECTIONS = record(
    Corrections,
    dark_levels=optional(ARRAY),
    displacements=optional(ARRAY),
    gains=optional(ARRAY),
    checks=listed(CHECK),
)
