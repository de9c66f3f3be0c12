import pytest

from bss_gui.core.check import Check
from bss_gui.core.verdict import Verdict

NAMES = "Fat", "Water", "Blood"


def warning(topic, *sources):
    return Check(topic, "warning", "", sources=sources)


@pytest.mark.parametrize(
    ("checks", "text"),
    [
        ([Check("Residual", "note", ""), Check("Motion", "good", "")], "reliable"),
        ([warning("Figure")], "reliable"),
        ([warning("Overlap", 1)], "partly reliable: Water is unreliable (overlap)"),
        ([warning("Overlap", 1), warning("Noise", 0, 2)], "unreliable (noise, overlap)"),
        ([warning("Registration")], "unreliable (registration)"),
    ],
)
def test_the_state_follows_from_the_sources_that_warnings_name(checks, text):
    assert str(Verdict.from_checks(checks, NAMES)) == text


def test_the_shorter_list_of_sources_is_named():
    names = [f"S{i}" for i in range(32)]
    verdict = Verdict.from_checks([warning("Reproducibility", *range(2, 32))], names)
    assert verdict.headline == "Partly reliable: only S0, S1 are reliable"
    assert len(verdict.unreliable_sources) == 30
    assert [verdict.marked(i, "S") for i in (1, 2)] == ["S", "▲ S (unreliable)"]


def test_default_names_are_listed_by_number():
    names = [f"Source {i + 1}" for i in range(12)]
    verdict = Verdict.from_checks([warning("Noise", 0, 3, 4, 5, 9)], names)
    assert verdict.summary == "partly reliable: Sources 1, 4–6, 10 are unreliable"
