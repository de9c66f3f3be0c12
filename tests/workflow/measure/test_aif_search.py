"""Choosing arterial voxels among the strongest voxels of the sources."""

import numpy as np
import pytest

import bss_gui
from benchmarks import quantities_cases as cases
from bss_gui.core.errors import BssError
from bss_gui.methods.models.non_negative import NonNegativeModel

SECONDS, BLOOD = cases.FINE[::20], cases.blood()[::20]
TUMOUR = cases.tissue(cases.blood(), 3, 0.8, 0)[::20]
MUSCLE = cases.tissue(cases.blood(), 0.05, 0.1, 0)[::20]


def aif_voxels(patches, signatures):
    """Search an image of muscle, in which each (curve, place) pair replaces some voxels."""
    values = np.tile(MUSCLE[:, None, None], (1, 30, 30))
    for curve, place in patches:
        values[:, *place] = curve[:, None, None]
    model = NonNegativeModel(np.transpose([MUSCLE, *signatures]))
    result = bss_gui.separate(
        cases.scan(values, "time", SECONDS), model=model, correct_motion=False
    )
    return bss_gui.quantify(result, "tofts", is_concentration=True, delay=0).aif_voxels


def test_a_tumour_that_enhances_more_but_later_is_not_the_artery():
    voxels = aif_voxels([(BLOOD, np.s_[2:5, 2:5]), (TUMOUR, np.s_[15:25, 15:25])], [BLOOD, TUMOUR])
    assert voxels[2:5, 2:5].sum() == voxels.sum()


def test_a_large_blood_pool_gives_more_voxels_than_a_small_artery():
    small, large = (aif_voxels([(BLOOD, np.s_[:side, :side])], [BLOOD]) for side in (3, 12))
    assert (small.sum(), large.sum()) == (4, 24)


def test_a_tumour_in_the_arterial_source_is_told_apart_by_its_place():
    rim = 0.7 * BLOOD + 0.3 * TUMOUR
    patches = [
        (0.9 * rim, np.s_[12:24, 12:24]),
        (rim, np.s_[12:16, 12:16]),
        (BLOOD, np.s_[2:4, 2:5]),
    ]
    voxels = aif_voxels(patches, [BLOOD])
    assert voxels[2:4, 2:5].sum() == voxels.sum()


def test_a_scan_without_a_first_pass_has_no_artery():
    with pytest.raises(BssError, match="No source has the sharp first pass"):
        aif_voxels([(20 * MUSCLE**2, np.s_[:9, :9])], [MUSCLE**2])
