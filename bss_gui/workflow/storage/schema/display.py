"""MOVED to `storage.records`."""

from functools import partial
from types import SimpleNamespace

from bss_gui.core.display import Display
from bss_gui.workflow.storage.records import from_record, to_record

DISPLAY = SimpleNamespace(
    write=partial(to_record), read=lambda saved, get: from_record(saved, Display, get)
)
