from dataclasses import replace

import numpy as np
import pytest

import bss_gui
from benchmarks.quantities_cases import scan
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.workflow.measure.numbers import source_numbers
from bss_gui.workflow.measure.source_curves import source_curves

ECHOES = np.arange(1, 13) * 12.0
DECAYS = np.exp(-ECHOES[:, None] / [40, 150])


def stripes(kind="echo_time"):
    maps = np.zeros((2, 40, 40))
    maps[0, :, ::2], maps[1, :, 1::2] = 100, 300
    return scan(np.tensordot(DECAYS, maps, 1), kind, ECHOES)


def run(data, mixing=DECAYS, **settings):
    everywhere = np.ones(data.grid, bool)
    return bss_gui.separate(data, model=NonNegativeModel(mixing), fit_mask=everywhere, **settings)


@pytest.mark.parametrize("has_purest", [True, False])
def test_each_source_is_as_strong_as_in_its_own_voxels(has_purest):
    data = stripes()
    data.stored[3, 0, 0] = np.nan
    result = run(data)
    if not has_purest:
        result = replace(result, fit=replace(result.fit, defining_samples=()))
    curves = source_curves(result)
    for drawn in (curves.values, curves.low, curves.high):
        np.testing.assert_allclose(drawn, DECAYS * [100, 300], rtol=1e-3)
    np.testing.assert_allclose(source_curves(result, "peak").values.max(0), 1)


def test_equalised_channels_go_back_to_the_datas_units():
    gains = run(stripes(), equalise_gains=True).corrections.gains
    result = run(stripes(), DECAYS * gains[:, None], equalise_gains=True)
    np.testing.assert_allclose(source_curves(result).values, DECAYS * [100, 300], rtol=1e-3)
    assert [r.numbers["t2"].value for r in source_numbers(result)] == pytest.approx(
        [40, 150], rel=1e-3
    )


def test_curves_follow_the_kept_channels_and_other_axes_get_no_numbers():
    result = run(stripes("wavelength"), DECAYS[1:], leave_out=(1,))
    np.testing.assert_array_equal(source_curves(result).x, ECHOES[1:])
    assert source_numbers(result) == []
