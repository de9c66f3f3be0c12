import numpy as np
import pytest

import bss_gui
from bss_gui.core.planes import plane_of
from bss_gui.workflow.derived_maps import residual_map, share_maps
from bss_gui.workflow.separation import adjust


@pytest.fixture(scope="module")
def result():
    return bss_gui.separate(bss_gui.example("pictures"))


def test_maps_are_zero_outside_the_mask(result):
    mask = np.zeros(result.data.grid, bool)
    mask[20:150, 30:170] = True
    masked = bss_gui.separate(result.data, mask=mask)
    assert masked.sources[:, mask].any() and not masked.sources[:, ~mask].any()
    assert bss_gui.separate(result.data, fit_mask=mask).sources[:, ~mask].any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mask": np.zeros((192, 192))}, "empty"),
        ({"mask": np.ones((5, 5))}, "shaped"),
        ({"method": "pca"}, "no method"),
        ({"sources": 3}, "no setting"),
    ],
)
def test_bad_arguments_name_their_cause(result, options, cause):
    with pytest.raises(bss_gui.BssError, match=cause):
        bss_gui.separate(result.data, **options)


def test_a_given_model_is_kept_and_marked(result):
    for again in (
        adjust(result, result.fit.model),
        bss_gui.separate(result.data, model=result.fit.model),
    ):
        np.testing.assert_array_equal(again.sources, result.sources)
        assert again.adjusted
    with pytest.raises(bss_gui.BssError, match="made for 3 channels"):
        bss_gui.separate(result.data.values[:2], model=result.fit.model)


def test_shares_add_to_one_and_an_exact_fit_has_no_residual(result):
    lit = result.data.values.sum(0) > 0.2
    np.testing.assert_allclose(share_maps(result).sum(0)[lit], 1, rtol=1e-5)
    plane = plane_of(result.data)
    assert residual_map(result, plane, result.mixing, result.sources).max() < 1e-5
    assert residual_map(result, plane, result.mixing, result.sources / 2).max() > 0.1
