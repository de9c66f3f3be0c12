from dataclasses import replace

import numpy as np
import pytest

import bss_gui
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import Cancelled
from bss_gui.core.progress import reporting_to
from bss_gui.workflow.layers import layer_named
from bss_gui.workflow.regions import table
from bss_gui.workflow.regions.making import voxels_from
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.steps import Dominated, FillHoles, Margin, Threshold
from bss_gui.workflow.regions.table import mean_curves, measure_regions
from bss_gui.workflow.regions.wording import regions_methods, report_tables
from bss_gui.workflow.workspace import Workspace, as_workspace
from tests.workflow.regions.scenes import GRID, MIXING, RIM, block, maps_of, separated, with_region


def drawn(workspace, voxels):
    return replace(workspace, regions=(Region("Lesion", "#ff0000", voxels),))


def row_of(workspace, voxels):
    header, rows = measure_regions(drawn(workspace, voxels)).wide()
    return dict(zip(header, rows[0], strict=True))


def test_the_values_are_those_of_the_voxels_whatever_the_pieces(monkeypatch):
    monkeypatch.setattr(table, "BLOCK_VOXELS", 50)
    row, maps = row_of(separated(), RIM), maps_of()[:, RIM]
    assert (row["Voxels"], row["Volume (mL)"]) == (240, 0.72)
    found = [row[f"Source 2 {name}"] for name in ("mean", "SD", "median", "Q1", "Q3")]
    expected = [maps[1].mean(), maps[1].std(ddof=1), *np.percentile(maps[1], [50, 25, 75])]
    assert found == pytest.approx(expected, rel=1e-4)
    parts = maps * MIXING.sum(0)[:, None]
    shares = 100 * parts[1] / parts.sum(0)
    assert row["Source 2 share mean (%)"] == pytest.approx(shares.mean(), rel=1e-4)


def test_one_slice_has_an_area_too_and_a_typed_voxel_size_wins():
    flat, voxels = Dataset(np.ones((1, 1, 20, 30)), spacing=(5, 2, 0.5)), np.ones((1, 20, 30), bool)
    assert row_of(Workspace(flat), voxels)["Area (mm²)"] == pytest.approx(600)
    assert row_of(Workspace(flat), voxels)["Volume (mL)"] == 3
    assert not any("mm" in title for title in row_of(Workspace(Dataset(flat.stored)), voxels))
    assert row_of(replace(separated(), voxel_size=(5, 2, 1)), RIM)["Volume (mL)"] == 2.4


def test_unsolved_voxels_do_not_count_as_zeros():
    maps = maps_of()
    maps[:, 0] = np.nan
    row = row_of(separated(maps, mask=block((0, 3))), np.ones(GRID, bool))
    assert row["Source 1 mean"] == pytest.approx(maps[0, 1:3].mean(), rel=1e-4)
    assert row["Source 1 share mean (%)"] + row["Source 2 share mean (%)"] == pytest.approx(100)


def test_an_empty_region_has_a_size_and_no_other_number():
    assert set(row_of(separated(), block((0, 0))).values()) == {"Lesion", "region", 0, None}


def test_tissue_maps_have_a_row_for_each_class_and_one_column_for_each_membership():
    classes = bss_gui.classify(separated().data, 2, mask=np.ones(GRID, bool))
    values = measure_regions(with_region(as_workspace(classes), "Class 1", Dominated(0)))
    header = values.wide()[0]
    assert [title for title in header if "Class" in title] == ["Class 1 mean", "Class 2 mean"]
    long = {(region, quantity): value for region, quantity, value in values.long()[1]}
    assert len(long) == 4 * (len(header) - 2)
    assert long["Class 1", "Voxels"] == long["Class 1 (class)", "Voxels"] == classes.sizes[0]
    assert long["Mask", "Class 1 mean"] + long["Mask", "Class 2 mean"] == pytest.approx(1)
    assert [len(rows) for _, rows in report_tables(values)] == [4, len(MIXING)]


def test_curves_come_calibrated():
    stored = np.array([45, 145, 95], np.int16)[:, None, None] * np.ones((3, 3), np.int16)
    data = Dataset(stored, slopes=np.full(3, 2), intercepts=np.full(3, 10))
    curves = mean_curves(drawn(Workspace(data), np.eye(3, dtype=bool)))
    assert curves.values.T.tolist() == [[100, 300, 200]]


def test_the_methods_say_how_a_region_was_made():
    work = with_region(separated(), "Tumour", Threshold("share/1", 50), FillHoles(), Margin(-1))
    assert regions_methods(work, len) == (
        "The region “Tumour” was the voxels with Source 2 share (%) at least 50, "
        "with holes filled in each slice, shrunk by 1 mm."
    )


def test_measuring_can_be_cancelled():
    def cancel(share, step):
        raise Cancelled

    workspace = drawn(separated(), RIM)
    with pytest.raises(Cancelled), reporting_to(cancel):
        measure_regions(workspace)


def test_a_measured_map_counts_only_the_voxels_that_have_a_number():
    times = np.arange(1, 9) * 10.0
    values = 1000 * np.exp(-times[:, None, None, None] / np.where(RIM, 90, 40))
    values[:, 1] = np.nan
    data = Dataset(values, axis=ChannelAxis("echo_time", tuple(times)))
    work = Workspace(data, measurements=(bss_gui.quantify(data, "t2"),))
    row = row_of(work, voxels_from((Threshold("measured/t2", 60),), work) | RIM)
    name = layer_named(work, "measured/t2").name
    assert (row["Voxels"], row[f"{name} voxels"]) == (240, 180)
    assert row[f"{name} median (ms)"] == pytest.approx(90, rel=1e-3)
