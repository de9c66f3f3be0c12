import numpy as np
import pytest

import bss_gui

pytestmark = pytest.mark.real_data


def test_brain_echoes_give_fluid_and_white_matter(real_data):
    folder = real_data / "brain_56_echoes"
    data = bss_gui.load(folder / "image-194x110x1x56.nii.gz")
    mask = bss_gui.load(folder / "image-194x110x1x56_mask.nii.gz").values.reshape(data.grid) > 0
    mixing = bss_gui.separate(data, n_sources=3, mask=mask).mixing
    t2 = np.sort(7 * 14 / np.log(mixing[2] / mixing[16]))
    assert mixing.min() > 0
    assert 60 < t2[0] < 80 and t2[2] > 500


def test_breast_gives_static_tissue_and_fast_and_persistent_uptake(real_data):
    result = bss_gui.separate(bss_gui.load(real_data / "breast_dce" / "invivo.mat"), n_sources=3)
    static = result.mixing.min(0).argmax()
    fast = result.mixing[-5:].mean(0).argmin()
    (persistent,) = {0, 1, 2} - {static, fast}
    assert result.mixing[:, static].min() > 0.85
    assert result.mixing[:, fast].argmax() < 8 < result.mixing[:, persistent].argmax()
    uptake = result.sources[persistent].squeeze()
    assert uptake[100:115, 95:111].mean() > 3 * uptake[result.fit.foreground.squeeze()].mean()


def test_kidney_gives_aorta_then_cortex_and_static_tissue(real_data):
    data = bss_gui.load(real_data / "kidney_dce" / "kidney_dce.nii.gz")
    mixing = bss_gui.separate(data, n_sources=3, correct_motion=True).mixing
    static, aorta, cortex = np.argsort((mixing > 0.6).argmax(0))
    assert mixing[:, static].min() > 0.9
    assert mixing[-1, aorta] < 0.75 < mixing[-1, cortex]


def test_three_dyes_are_counted(real_data):
    result = bss_gui.separate(bss_gui.load(real_data / "three_dyes"))
    assert len(result.sources) == 3
    assert len(set(result.mixing.argmax(0))) == 3
