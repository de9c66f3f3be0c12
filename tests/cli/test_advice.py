import pytest

from bss_gui.cli.arguments import make_parser
from bss_gui.cli.console import check_lines
from bss_gui.core.check import Check


@pytest.mark.parametrize(
    "remedy",
    [
        {"n_sources": 3, "denoise": True},
        {"correct_motion": False},
        {"leave_out": (1, 4), "dark_level": 2.5},
        {"method": "nmf"},
        {"reuse_masks": True},
    ],
)
def test_the_flags_that_are_named_apply_the_remedy(remedy):
    (line,) = check_lines([Check("Topic", "warning", "Odd.", "Change it.", remedy=remedy)])
    text, flags = line.split(" Try: ")
    assert text == "  Warning: Odd. Change it."
    options = make_parser().parse_args(["separate", "in", "--out", "out", *flags.split()])
    assert {name: getattr(options, name) for name in remedy} == remedy


def test_advice_without_a_remedy_is_printed_as_it_is():
    assert check_lines([Check("Topic", "note", "Odd.", "Try 3 sources.")]) == [
        "  Note:    Odd. Try 3 sources."
    ]
