from dataclasses import replace

import pytest

import bss_gui
from bss_gui.core.check import Check
from bss_gui.core.result import checks_of


@pytest.fixture(scope="module")
def result():
    found = bss_gui.separate(bss_gui.example("pictures"), n_sources=3)
    return replace(found, names=("Source 1", r"Fat 3 <b>\1", "Source 3"))


@pytest.mark.parametrize(
    ("finding", "shown"),
    [
        ("Source 2 has no pure pixel.", r"Fat 3 <b>\1 has no pure pixel."),
        ("Source 1 and Source 2 mix.", r"Source 1 and Fat 3 <b>\1 mix."),
        ("Source 21 and 2 sources", "Source 21 and 2 sources"),
    ],
)
def test_checks_use_the_current_names(result, finding, shown):
    (check,) = checks_of(replace(result, checks=(Check("Topic", "note", finding, "", (0, 1)),)))
    assert check.finding == shown


def test_the_report_uses_them_as_text(result, tmp_path):
    checks = (Check("Topic", "warning", "Source 2 is odd.", sources=(1,)),)
    bss_gui.write_report(replace(result, checks=checks), tmp_path / "a.html")
    assert r"Fat 3 &lt;b&gt;\1 is odd." in (tmp_path / "a.html").read_text("utf-8")


def test_reordering_keeps_every_check_with_its_source(result):
    odd = Check("Topic", "warning", "Source 1 and Source 3 are odd.", sources=(0, 2))
    moved = replace(result, checks=(odd, *result.checks)).reordered([2, 0, 1])
    assert moved.checks[0].finding == "Source 2 and Source 1 are odd."
    assert moved.checks[0].sources == (1, 0)
    assert len(moved.checks) == len(result.checks) + 1
    assert (moved.sources[0] == result.sources[2]).all()
    assert (moved.mixing[:, 0] == result.mixing[:, 2]).all()
