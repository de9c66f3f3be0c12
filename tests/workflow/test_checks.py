from dataclasses import replace

import pytest

import bss_gui
from bss_gui.core.fit import Check
from bss_gui.workflow.checks import checks_of


@pytest.fixture(scope="module")
def result():
    found = bss_gui.separate(bss_gui.example("pictures"), n_sources=3)
    return replace(found, names=("Source 1", r"Fat 3 <b>\1", "Source 3"))


@pytest.mark.parametrize(
    ("finding", "shown"),
    [
        ("Source 2 has no pure pixel.", r"Fat 3 <b>\1 has no pure pixel."),
        ("Sources 1 and 3 are 2° apart.", "Sources 1 and 3 are 2° apart."),
        ("Sources 1 and 2; 1 and 3 mix.", r"Source 1 and Fat 3 <b>\1; Source 1 and Source 3 mix."),
        ("Source 21 and 2 sources", "Source 21 and 2 sources"),
    ],
)
def test_checks_use_the_current_names(result, finding, shown):
    (check,) = checks_of(replace(result, checks=(Check("Topic", "note", finding),)))
    assert check.finding == shown


def test_the_report_uses_them_as_text(result, tmp_path):
    checks = (Check("Topic", "warning", "Source 2 is odd."),)
    bss_gui.write_report(replace(result, checks=checks), tmp_path / "a.html")
    assert r"Fat 3 &lt;b&gt;\1 is odd." in (tmp_path / "a.html").read_text("utf-8")
