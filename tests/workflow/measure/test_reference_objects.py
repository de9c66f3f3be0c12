"""Scans at the edges of what each model can measure."""

from dataclasses import replace

import numpy as np
import pytest

import bss_gui
from benchmarks import quantities_cases as cases
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.workflow.measure.given_inputs import b1_map, t1_map
from bss_gui.workflow.measure.numbers import is_mixed_signature


def everywhere(values, kind, axis, model, **given):
    data = cases.scan(values, kind, axis)
    return bss_gui.quantify(data, model, np.ones(data.grid, bool), **given)


@pytest.mark.parametrize("times", [[100, 200, 400, 800, 1200], [100, 600, 1200]])
def test_t1_on_either_side_of_the_null(times):
    t1 = np.array([400, 700, 1400, 2000, 2600])
    curves = np.abs(1 - 2 * np.exp(-np.c_[times] / t1))
    found = everywhere(curves, "inversion_time", times, "t1")
    np.testing.assert_allclose(found.maps["t1"][0], t1, rtol=0.01)
    assert found.setup.constants.look_locker is False


def test_look_locker_is_recognised_and_can_be_turned_off():
    times, t1 = np.array([100, 180, 260, 1100, 1180, 2100, 3100, 4100]), np.linspace(600, 1800, 9)
    apparent = 1 / (1 / t1 + 1 / 4000)
    curves = np.abs(apparent / t1 - (1 + apparent / t1) * np.exp(-times[:, None] / apparent))
    for given, truth in (({}, t1), ({"look_locker": False}, apparent)):
        found = everywhere(curves, "inversion_time", times, "t1", **given)
        np.testing.assert_allclose(found.maps["t1"][0], truth, rtol=0.02)


def test_a_short_t2_is_not_taken_for_air():
    echoes, t2 = 10 * np.arange(1, 33), np.tile(np.repeat([20, 80, 300], 12), (20, 1))
    clean = np.exp(-echoes[:, None, None] / t2)
    data = cases.scan(cases.magnitude(np.random.default_rng(0), clean, 0.05), "echo_time", echoes)
    assert cases.percent_off(bss_gui.quantify(data, "t2").maps["t2"][t2 == 20], 20) < 15


def test_two_echoes_give_no_number_if_the_second_is_noise():
    t2 = np.tile(np.repeat([1e-3, 12, 80], 20), (30, 1))
    clean = np.exp(-np.array([20, 80])[:, None, None] / t2)
    data = cases.scan(cases.magnitude(np.random.default_rng(0), clean, 0.01), "echo_time", [20, 80])
    found = bss_gui.quantify(data, "t2").maps["t2"]
    assert np.isnan(found[t2 == 12]).mean() > 0.9
    assert cases.percent_off(found[t2 == 80], 80) < 4


@pytest.mark.parametrize("box", [False, True])
def test_slow_and_fast_flow(box):
    flows = np.repeat([10, 70], 40)
    seconds, artery, changes = cases.bolus(flows, 240 / flows, box)
    curves = cases.magnitude(np.random.default_rng(0), np.exp(-0.1 * changes), 0.01)
    found = everywhere(curves, "time", seconds, "dsc", artery=artery, echo_time=100)
    np.testing.assert_allclose(np.median(found.maps["cbf"].reshape(2, -1), 1), [10, 70], rtol=0.12)


def test_a_dsc_artery_too_small_for_a_source():
    flows = np.repeat([20, 60], 24)
    seconds, artery, changes = cases.bolus(flows, np.full(48, 4))
    clean = np.repeat(np.exp(-0.1 * changes)[:, None], 48, 1)
    clean[:, 4:7, 4:7] = np.exp(-0.025 * artery)[:, None, None]
    data = cases.scan(cases.magnitude(np.random.default_rng(0), clean, 0.02), "time", seconds)
    found = bss_gui.quantify(bss_gui.separate(data, n_sources=2), "dsc")
    assert found.aif_voxels[4:7, 4:7].sum() == found.aif_voxels.sum()
    assert np.nanmedian(found.maps["mtt"][:, 24:]) == pytest.approx(4, rel=0.2)


def test_an_artery_in_another_unit(tmp_path):
    one, path = cases.perfusion(size=16), tmp_path / "artery.csv"
    table = np.c_[one.data.axis.values, 1000 * one.plasma]
    np.savetxt(path, table, delimiter=",", header="Time (s),Cp (uM)", comments="")
    found = bss_gui.quantify(one.data, "tofts", artery=path)
    np.testing.assert_allclose(found.setup.aif.plasma, one.plasma)
    with pytest.raises(BssError, match="in mM"):
        bss_gui.quantify(one.data, "tofts", artery=1000 * one.plasma)


def test_a_mixed_signature_is_recognised_and_a_pure_one_is_not():
    one = cases.perfusion(size=16)
    found = bss_gui.quantify(one.data, "extended-tofts", artery=one.plasma)
    plasma = np.interp(cases.FINE, one.data.axis.values, one.plasma)
    tissues = np.transpose([cases.tissue(plasma, *each) for each in (cases.FAST, cases.SLOW)])
    pure = cases.gradient_echo(1000 / cases.T1_TISSUE + cases.RELAXIVITY * tissues[::50])
    pure *= 1 + np.random.default_rng(0).normal(0, 0.001, pure.shape)
    voxels = found.setup.voxel_parameters(np.arange(1))
    assert not is_mixed_signature(found, pure, 0, voxels)
    assert is_mixed_signature(found, pure @ [[0.8, 0.2], [0.2, 0.8]], 0, voxels)


def test_a_falling_voxel_has_no_uptake_where_the_bolus_brightens():
    one = cases.perfusion(size=32)
    one.data.stored[6:, 0, 0] = one.data.stored[0, 0, 0] / 2
    peaks = bss_gui.quantify(one.data, "uptake", np.ones((32, 32), bool)).maps["peak"]
    assert np.isnan(peaks[0, 0])
    assert np.nanmin(peaks) > 0


def test_maps_of_another_scan_are_resampled_by_position(tmp_path):
    import nibabel

    def t1_at(data):
        places = np.tensordot(data.affine[:3, :3], np.indices(data.grid), 1).T + data.affine[:3, 3]
        return 1000 + (places @ [3, 5, 7]).T

    target = Dataset(np.ones((2, 3, 8, 8)), affine=np.diag([4.0, 2, 2, 1]))
    turned = np.array([[0, 3, 0, -4], [0, 0, -3, 20], [3, 0, 0, -2], [0, 0, 0, 1.0]])
    other = Dataset(np.ones((1, 8, 8, 9)), affine=turned)
    angles = np.array([3, 15])
    signal = cases.gradient_echo(1000 / t1_at(other), angles[:, None, None, None])
    scan = replace(cases.scan(signal, "flip_angle", angles, repetition_time=4.0), affine=turned)
    np.testing.assert_allclose(t1_map(scan, target), t1_at(target), rtol=0.002)
    path = tmp_path / "b1.nii"
    nibabel.save(nibabel.Nifti1Image(t1_at(other).T / 10, turned[:, [2, 1, 0, 3]]), path)
    np.testing.assert_allclose(b1_map(path, target), t1_at(target) / 1000, rtol=1e-4)
    with pytest.raises(BssError, match="does not overlap the data"):
        t1_map(replace(scan, affine=turned + np.eye(4, k=3) * 500), target)


def test_a_table_with_a_curve_in_each_column(tmp_path):
    echoes, path = np.c_[10:90:10], tmp_path / "curves.csv"
    table = np.c_[echoes, np.exp(-echoes / [40, 90])]
    np.savetxt(path, table, delimiter=",", header="TE (ms),a,b", comments="")
    np.testing.assert_allclose(bss_gui.quantify(path, "t2").maps["t2"], [40, 90], rtol=1e-3)
