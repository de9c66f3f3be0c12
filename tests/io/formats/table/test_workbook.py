from datetime import timedelta

import pytest

import bss_gui
from tests.io.formats.minimal_files import write_workbook


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_the_visible_sheet_of_numbers_opens(tmp_path, rng, state):
    sheets = rng.random((90, 5)).tolist(), [["Note"] * 4] * 60, [["A", "B"], *rng.random((20, 2))]
    path = write_workbook(tmp_path / "a.xlsx", *sheets, states=[state, "visible", "visible"])
    assert bss_gui.load(path).channel_names == ("A", "B")
    assert bss_gui.load(path, variable="sheet 1").n_channels == 5


@pytest.mark.parametrize("header", ["Time (min)", "Time (ms)", "Dauer"])
@pytest.mark.parametrize(("start", "step"), [(0, 30), (-10, 1), (120, 0.25)])
def test_duration_cells_keep_their_own_unit(tmp_path, rng, header, start, step):
    rows = [[timedelta(seconds=start + i * step), *rng.random(2)] for i in range(30)]
    data = bss_gui.load(write_workbook(tmp_path / "a.xlsx", [[header, "A", "B"], *rows]))
    assert data.channel_names == ("A", "B")
    assert (data.start_time, data.sample_rate) == pytest.approx((start, 1 / step))
