from dataclasses import dataclass

import pytest

from bss_gui.workflow.storage.codecs import TEXT, WHOLE, record


@dataclass(frozen=True)
class Renamed:
    title: str
    count: int = 3


SCHEMA = record(Renamed, name=TEXT.held_in("title"), count=WHOLE)


def test_a_field_can_be_renamed_while_its_key_stays():
    saved = SCHEMA.write(Renamed("Fat", 2), None)
    assert saved == {"name": "Fat", "count": 2}
    assert SCHEMA.read(saved, None) == Renamed("Fat", 2)


def test_a_key_that_older_files_lack_takes_its_default():
    assert SCHEMA.read({"name": "Fat"}, None).count == 3


@pytest.mark.parametrize("saved", [{"name": 1}, {"name": "Fat", "other": 1}, {}, []])
def test_a_record_that_does_not_fit_is_refused(saved):
    with pytest.raises((TypeError, LookupError)):
        SCHEMA.read(saved, None)
