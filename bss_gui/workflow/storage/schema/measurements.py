"""What was asked to be measured, and what fixes a measurement's maps."""

from dataclasses import asdict

from bss_gui.core.settings import build
from bss_gui.methods.quantities.constants import Constants
from bss_gui.methods.quantities.input_function import InputFunction
from bss_gui.workflow.measure.measurement import MeasureSetup
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.storage.codecs import (
    ARRAY,
    KEYWORDS,
    NUMBER,
    TEXT,
    WHOLE,
    Codec,
    listed,
    one_of,
    optional,
    record,
)
from bss_gui.workflow.storage.schema.corrections import CORRECTIONS
from bss_gui.workflow.storage.schema.fits import CHECK

_INPUT_FUNCTION = record(InputFunction, seconds=ARRAY, plasma=ARRAY)
_CONSTANTS = Codec(
    lambda constants, put: KEYWORDS.write(asdict(constants), put),
    lambda saved, get: build(Constants, KEYWORDS.read(saved, get)),
)
MEASURE_REQUEST = record(
    MeasureRequest,
    model=TEXT,
    constants=KEYWORDS,
    t10_map=optional(ARRAY),
    b1_map=optional(ARRAY),
    artery=one_of("sources", "parker", "region", "curve"),
    artery_name=TEXT,
    artery_voxels=optional(ARRAY),
    artery_curve=optional(_INPUT_FUNCTION),
)
MEASURE_SETUP = record(
    MeasureSetup,
    request=MEASURE_REQUEST,
    constants=_CONSTANTS,
    axis_kind=TEXT,
    channels=listed(WHOLE),
    axis_values=listed(NUMBER),
    kept_channels=listed(WHOLE),
    corrections=CORRECTIONS,
    mask=optional(ARRAY),
    input_function=optional(_INPUT_FUNCTION),
    artery_voxels=optional(ARRAY),
    noise=NUMBER,
    bolus_sign=WHOLE,
    checks=listed(CHECK),
)
