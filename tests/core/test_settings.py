import pytest

from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Preparation
from bss_gui.core.settings import build, declared, refuse_unknown
from bss_gui.workflow.settings import General

SETTINGS = {item.name: item for group in (General, Preparation) for item in declared(group)}


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("n_sources", "auto", None),
        ("n_sources", "3", 3),
        ("leave_out", "1, 4 5", (1, 4, 5)),
        ("leave_out", "2", (2,)),
        ("dark_level", "1e-4", 1e-4),
    ],
)
def test_typed_text_becomes_the_declared_type(name, text, value):
    assert SETTINGS[name].parsed(text) == value


@pytest.mark.parametrize("value", [0, 2.5, "3", float("nan"), 65, [2, 3]])
def test_a_wrong_value_is_refused_with_the_range(value):
    with pytest.raises(BssError, match="whole number from 1 up to 64"):
        build(General, {"n_sources": value})


def test_a_misspelt_name_is_refused():
    with pytest.raises(BssError, match="'n_source'"):
        refuse_unknown({"n_source": 3}, [General])
