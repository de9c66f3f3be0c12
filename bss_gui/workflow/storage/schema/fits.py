"""What a fit found."""

from bss_gui.core.check import Check
from bss_gui.core.fit import Candidate, Fit, KernelComponents, Repeatability
from bss_gui.workflow.storage.codecs import (
    ARRAY,
    FLAG,
    KEYWORDS,
    NUMBER,
    TEXT,
    WHOLE,
    listed,
    one_of,
    optional,
    record,
)
from bss_gui.workflow.storage.schema.models import MODEL

CHECK = record(
    Check,
    topic=TEXT,
    level=one_of("good", "note", "warning"),
    finding=TEXT,
    advice=TEXT,
    sources=listed(WHOLE),
    remedy=KEYWORDS,
)
REPEATABILITY = record(
    Repeatability,
    low=optional(ARRAY),
    high=optional(ARRAY),
    check=CHECK,
    correlations=optional(ARRAY),
)
_CANDIDATE = record(
    Candidate,
    name=TEXT,
    model=MODEL,
    score=NUMBER,
    ruled_out=FLAG,
    remark=TEXT,
    repeatability=optional(REPEATABILITY),
    account=TEXT,
    is_measured=FLAG,
)
_COMPONENTS = record(
    KernelComponents, model=MODEL, structure=ARRAY, picked=listed(WHOLE), feature_spectrum=ARRAY
)
FIT = record(
    Fit,
    model=MODEL,
    summary=TEXT,
    account=TEXT,
    spectrum=ARRAY,
    foreground=optional(ARRAY),
    defining_samples=listed(ARRAY),
    checks=listed(CHECK),
    candidates=listed(_CANDIDATE),
    chosen=optional(WHOLE),
    components=optional(_COMPONENTS),
    repeatability=optional(REPEATABILITY),
    purities=optional(ARRAY),
    patterned_residual=FLAG,
    held=listed(WHOLE),
)
