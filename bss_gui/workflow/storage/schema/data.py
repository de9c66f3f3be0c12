"""The data that saved work refers to, and how it was opened."""

from dataclasses import asdict

from bss_gui.core.acquisition import ROLES, Acquisition, ScanParameters
from bss_gui.core.axis import AXIS_LABELS, ChannelAxis
from bss_gui.core.event import Event
from bss_gui.core.load_options import load_options
from bss_gui.core.sample_axis import SampleAxis
from bss_gui.workflow.storage.codecs import (
    ARRAY,
    FLAG,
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
from bss_gui.workflow.storage.fingerprint import Fingerprint
from bss_gui.workflow.storage.project_data import SavedData

AXIS = record(ChannelAxis, kind=one_of(*AXIS_LABELS), values=listed(NUMBER))
ACQUISITION = record(
    Acquisition,
    channels=listed(
        record(
            ScanParameters,
            time=optional(NUMBER),
            echo_time=optional(NUMBER),
            inversion_time=optional(NUMBER),
            repetition_time=optional(NUMBER),
            flip_angle=optional(NUMBER),
            b_value=optional(NUMBER),
            direction=optional(listed(NUMBER)),
            wavelength=optional(NUMBER),
            role=optional(one_of(*ROLES)),
            sequence=optional(TEXT),
            contrast=optional(TEXT),
        )
    ),
    is_series=optional(FLAG),
    axis_kind=optional(one_of(*AXIS_LABELS)),
)
# Under the names of `load`'s keywords, which are public.
LOAD_OPTIONS = Codec(
    lambda options, put: KEYWORDS.write(asdict(options), put),
    lambda saved, get: load_options(KEYWORDS.read(saved, get)),
)
FINGERPRINT = record(
    Fingerprint,
    sha256=TEXT,
    shape=listed(WHOLE),
    format=TEXT,
    file_count=WHOLE,
    series=listed(TEXT),
)
_POSITIONS = record(
    SampleAxis, name=TEXT, unit=TEXT, start=NUMBER, rate=NUMBER, values=optional(ARRAY)
)
DATA = record(
    SavedData,
    name=TEXT,
    relative_paths=listed(TEXT),
    absolute_paths=listed(TEXT),
    files=listed(TEXT),
    load_options=LOAD_OPTIONS,
    sha256=TEXT,
    shape=listed(WHOLE),
    channel_names=listed(TEXT),
    channel_units=listed(TEXT),
    axis=optional(AXIS),
    acquisition=optional(ACQUISITION),
    sample_rate=optional(NUMBER),
    start_time=NUMBER,
    affine=optional(ARRAY),
    oriented=FLAG,
    spacing=optional(listed(NUMBER)),
    stored=optional(ARRAY),
    slopes=optional(ARRAY),
    intercepts=optional(ARRAY),
    positions=optional(_POSITIONS),
    truth=optional(ARRAY),
    events=listed(record(Event, onset=NUMBER, duration=NUMBER, label=TEXT)),
)
