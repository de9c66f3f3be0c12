import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import Cancelled
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.workflow.measure import region_table as module
from bss_gui.workflow.measure.region_table import measure_region, region_curves_table, region_table

MIXING = np.array([[1, 0.25], [1, 0.25], [1, 1], [1, 0.5]])


@pytest.fixture
def maps(rng):
    return rng.uniform(10, 20, (2, 6, 20, 30))


@pytest.fixture
def data(maps):
    return Dataset(np.tensordot(MIXING, maps, 1), affine=np.diag([3, -2, 0.5, 1]))


def row_of(voxels, data, result=None):
    header, (row,) = region_table(["Lesion"], [measure_region(voxels, data, result)], data, result)
    return dict(zip(header, row, strict=True))


def test_the_values_are_those_of_the_pixels_whatever_the_pieces(data, maps, rng, monkeypatch):
    monkeypatch.setattr(module, "SCAN_PIXELS", 700)
    voxels = rng.random(data.grid) < 0.4
    row = row_of(voxels, data, bss_gui.separate(data, model=NonNegativeModel(MIXING)))
    parts = maps[:, voxels].sum(1) * MIXING.sum(0)
    assert row["Pixels"] == voxels.sum()
    assert row["Volume (mm³)"] == pytest.approx(3 * voxels.sum())
    assert row["Source 2 mean"] == pytest.approx(maps[1, voxels].mean(), rel=1e-5)
    assert row["Source 2 SD"] == pytest.approx(maps[1, voxels].std(ddof=1), rel=1e-5)
    assert row["Source 1 share (%)"] == pytest.approx(100 * parts[0] / parts.sum(), rel=1e-5)


def test_one_slice_has_an_area_and_an_unknown_spacing_has_no_size(data):
    flat, voxels = replace(data, stored=data.stored[:, :1]), np.ones((1, 20, 30), bool)
    assert row_of(voxels, flat)["Area (mm²)"] == pytest.approx(600)
    assert row_of(voxels, Dataset(flat.stored)) == {"Region": "Lesion", "Pixels": 600}


def test_unsolved_pixels_do_not_count_as_zeros(data, maps):
    mask = np.ones(data.grid, bool)
    mask[3:] = False
    data.stored[:, 0] = np.nan
    result = bss_gui.separate(data, model=NonNegativeModel(MIXING), mask=mask)
    values = measure_region(np.ones(data.grid, bool), data, result)
    np.testing.assert_allclose(values.means, maps[:, 1:3].mean((1, 2, 3)), rtol=1e-5)
    np.testing.assert_allclose(values.curve, data.stored[:, 1:].mean((1, 2, 3)))


def test_an_empty_region_has_no_numbers(data):
    row = row_of(
        np.zeros(data.grid, bool), data, bss_gui.separate(data, model=NonNegativeModel(MIXING))
    )
    assert list(row.values()) == ["Lesion", 0, 0, *[None] * 6]


def test_curves_come_calibrated_or_relative_to_baseline():
    stored = np.array([45, 45, 145, 95], np.int16)[:, None, None] * np.ones((3, 3), np.int16)
    data = Dataset(stored, slopes=np.full(4, 2), intercepts=np.full(4, 10))
    values = [measure_region(np.eye(3, dtype=bool), data)]
    for relative, expected in ((False, [100, 100, 300, 200]), (True, [0, 0, 200, 100])):
        _, rows = region_curves_table(["Lesion"], values, data, None, relative)
        assert [row[1] for row in rows] == pytest.approx(expected)


def test_a_small_region_of_a_large_volume_takes_little_memory():
    data = Dataset(np.zeros((2, 100, 500, 500), np.uint8))
    voxels = np.zeros(data.grid, bool)
    voxels[50, :10, :10] = True
    tracemalloc.start()
    pixels = measure_region(voxels, data).pixels
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pixels == 100
    assert peak < 1e6


def test_measuring_can_be_cancelled(data):
    def cancel(share, step):
        raise Cancelled

    with pytest.raises(Cancelled):
        measure_region(np.ones(data.grid, bool), data, progress=cancel)
