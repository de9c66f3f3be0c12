from dataclasses import replace

import numpy as np

from bss_gui.core.acquisition import Acquisition, ScanParameters
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset

ECHOES = ChannelAxis("echo_time", (5, 10, 20))


def echoes():
    record = Acquisition((ScanParameters(repetition_time=80, flip_angle=25),) * 3)
    return Dataset(np.ones((3, 4, 4)), axis=ECHOES, acquisition=record)


def test_nothing_is_known_of_a_bare_array():
    record = Dataset(np.ones((3, 9))).acquisition
    assert record.channels == (ScanParameters(),) * 3
    assert record.is_series is None
    assert record.constant("echo_time") is None


def test_the_record_takes_the_values_of_the_axis():
    record = echoes().acquisition
    assert record.values("echo_time") == (5, 10, 20)
    assert record.is_series
    assert (record.constant("repetition_time"), record.constant("echo_time")) == (80, None)


def test_unnamed_channels_are_shown_as_what_they_are():
    assert echoes().channel_label(1) == "Echo 2, 10 ms"


def test_the_record_follows_the_channels():
    assert echoes().with_channels([2, 0]).acquisition.values("echo_time") == (20, 5)


def test_a_corrected_axis_voids_the_values_of_the_old_one():
    record = replace(echoes(), axis=ChannelAxis("time", (0, 1, 2))).acquisition
    assert (record.values("time"), record.values("echo_time")) == ((0, 1, 2), None)
    assert record.constant("flip_angle") == 25
    assert replace(echoes(), axis=None).acquisition.is_series is None
