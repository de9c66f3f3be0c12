import numpy as np
import pytest

import bss_gui
from bss_gui.cli.arguments import make_parser
from bss_gui.core.load_options import parse_times


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("7:7:392", tuple(range(7, 393, 7))),
        ("0, 0.1 : 0.1 : 0.3 9", (0, 0.1, 0.2, 0.3, 9)),
        ("30:-10:5", (30, 20, 10)),
        (" ", None),
    ],
)
def test_times_may_be_written_as_runs(text, times):
    assert parse_times(text) == times


@pytest.mark.parametrize("text", ["1:5", "1:0:5", "5:1:1", "0:1e-9:9", "1:1:inf", "nan", "a:b:c"])
def test_faulty_times_are_refused(text):
    with pytest.raises(bss_gui.BssError, match=r"hannel times"):
        parse_times(text)


def test_the_flag_and_python_take_runs(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((3, 40, 40)))
    assert bss_gui.load(tmp_path / "a.npy", channel_times="7:7:21").axis.values == (7, 14, 21)
    flags = make_parser().parse_args(["info", "a.npy", "--channel-times", "7:7:21"])
    assert flags.channel_times == (7, 14, 21)
