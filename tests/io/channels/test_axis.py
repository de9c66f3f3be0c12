"""The axis is what was changed on purpose, and there is none where the files do not say."""

import numpy as np
import pytest

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.dataset import Dataset
from bss_gui.core.summary import describe_acquisition
from bss_gui.io.channels.axis import order_of, with_axis
from bss_gui.io.channels.file_words import names_from_files

X, Y = (1, 0, 0), (0, 1, 0)
CASES = {
    "jitter in TE": ("flip_angle", True, {"flip_angle": [2, 9, 20], "echo_time": [2.1, 2.2, 2.16]}),
    "TE grows with b": ("b_value", True, {"b_value": [0, 500, 900], "echo_time": [60, 70, 85]}),
    "one odd TE": (
        "inversion_time",
        True,
        {"inversion_time": [1, 2, 4, 8], "echo_time": [43, 43, 43, 20]},
    ),
    "jitter over time": ("time", True, {"time": [0, 9, 20], "echo_time": [2.1, 2.2, 2.16]}),
    "a reference frame": ("time", True, {"time": range(6), "flip_angle": [2, 15, 15, 15, 15, 15]}),
    "close echoes": ("echo_time", True, {"echo_time": [50, 51, 52], "time": [0, 0.1, 0.2]}),
    "repeated angles": ("flip_angle", True, {"flip_angle": [2, 2, 15, 15], "time": range(4)}),
    "echoes over time": (None, None, {"echo_time": [5, 5, 9, 9], "time": [0, 1, 0, 1]}),
    "echoes by angles": (None, None, {"echo_time": [5, 5, 9, 9], "flip_angle": [2, 9, 2, 9]}),
    "directions": (None, None, {"b_value": [900, 900], "direction": [X, Y], "time": [0, 5]}),
    "T1 and T2": (None, False, {"echo_time": [9, 90], "repetition_time": [500, 4000]}),
    "two sequences": (None, False, {"time": [0, 9], "sequence": ["spin echo", "gradient echo"]}),
    "Dixon": (None, False, {"time": [0, 1], "contrast": ["Fat", "Water"]}),
    "a file that says nothing": (None, None, {"inversion_time": [None, 100, 900]}),
    "nothing": (None, None, {"echo_time": [5, 5, 5]}),
}


def decided(**columns):
    record = Acquisition.from_columns(**columns)
    return with_axis(Dataset(np.ones((len(record.channels), 4)), acquisition=record))


@pytest.mark.parametrize(("kind", "is_series", "columns"), CASES.values(), ids=CASES)
def test_the_verdict_whatever_the_order(kind, is_series, columns):
    for step in (1, -1):
        data = decided(**{name: list(values)[::step] for name, values in columns.items()})
        assert (data.axis and data.axis.kind, data.acquisition.is_series) == (kind, is_series)


def test_b_values_are_sorted_only_where_there_are_no_directions():
    assert order_of(Acquisition.from_columns(b_value=[500, 0, 50]).channels) == [1, 2, 0]
    record = Acquisition.from_columns(b_value=[500, 0, 50], direction=[X, None, Y])
    assert order_of(record.channels) == [0, 1, 2]


def test_what_was_found_in_one_line():
    data = decided(echo_time=[2.4, 28.0], sequence=["gradient echo"] * 2)
    assert describe_acquisition(data) == "2 gradient echoes, 2.4 to 28 ms"
    assert describe_acquisition(decided(flip_angle=[2, 20])) == "2 flip angles, 2 to 20°"
    assert describe_acquisition(decided(contrast=["T1", "T2"])) == "2 different contrasts"


@pytest.mark.parametrize(
    ("stems", "names"),
    [
        (["B_07_flair", "B_07_t1", "B_07_t1ce"], ["flair", "t1", "t1ce"]),
        (["Smith_T1", "Jones_T2", "Lee"], ["T1", "T2", "Channel 3"]),
        (["a_1970-02-03_pre", "a_20210405_post"], ["pre", "post"]),
        (["ID778899_e1", "ID778900_e1"], ["Channel 1", "Channel 2"]),
        (["Lee_w1DAPI", "Lee_Ki-67", "Lee_Cy5.5"], ["w1DAPI", "Ki67", "Cy5.5"]),
        (["s_Alexa_488", "s_Opal570", "s_red"], ["Alexa 488", "Opal570", "red"]),
        (["Green_flair", "Alexa_t1_1970", "Lee_t2"], ["flair", "t1", "t2"]),
        (["Green_1", "Lee_2", "Smith_3"], ["1", "2", "3"]),
    ],
)
def test_names_keep_no_word_that_could_be_a_persons(stems, names):
    assert names_from_files(stems) == names
