import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError, Cancelled
from bss_gui.methods.camns.method import Camns
from bss_gui.methods.method import Problem
from bss_gui.methods.scoring import correlation_score
from tests.methods.camns.mixtures import GRID, blobs, check, error, mixed, separated


def spoil(value, every_channel=False):
    def spoilt(rng, values):
        rows = values.reshape(len(values), -1)
        channels = slice(None) if every_channel else rng.integers(len(rows), size=8)
        rows[channels, rng.choice(rows.shape[1], 8, replace=False)] = value
        return values

    return spoilt


FAULTS = {
    "hot": (spoil(500), "hot pixels"),
    "stuck": (spoil(500, every_channel=True), "hot pixels"),
    "nan": (spoil(np.nan), "NaN or infinity (8)"),
    "infinite": (spoil(np.inf), "NaN or infinity (8)"),
    "saturated": (lambda _, v: np.minimum(v, np.quantile(v.max(0), 0.98)), "saturated"),
    "constant": (lambda _, v: np.concatenate([v, 7 + 0 * v[:1]]), "channels (Channel 11)"),
    "missing": (lambda _, v: np.concatenate([v, np.nan * v[:1]]), "channels (Channel 11)"),
}


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("fault", FAULTS)
def test_faults_cost_almost_nothing_and_are_reported(rng, fault, noise):
    sources = blobs(rng, 3)
    values = mixed(rng, sources, noise=noise)
    spoilt, words = FAULTS[fault]
    found, maps = separated(spoilt(rng, values.copy()), 3)
    assert 1 - correlation_score(sources, maps) < error(sources, values) + 5e-4
    assert words in check(found, "Left out").finding


@given(st.sampled_from(["auto", "pure-regions"]), st.integers(-12, 12), st.permutations(range(6)))
def test_units_and_channel_order_do_not_matter(way, exponent, order):
    rng = np.random.default_rng(1)
    values = mixed(rng, blobs(rng, 3, (32, 32), 2), 6)
    _, maps = separated(values, 3, way)
    _, other = separated(values[order] * 10.0**exponent, 3, way)
    np.testing.assert_allclose(other / 10.0**exponent, maps, atol=1e-3)


@pytest.mark.parametrize("way", ["auto", "pure-regions"])
def test_a_seed_repeats_exactly(rng, way):
    values = mixed(rng, blobs(rng, 3, (3, 160, 160)), 30)
    first, again, other = (separated(values, 3, way, seed=seed)[1] for seed in (4, 4, 5))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_stored_integers_give_the_maps_of_their_calibrated_values(rng):
    stored = np.round(200 * mixed(rng, blobs(rng, 3))).astype("i2")
    slopes = np.linspace(1, 2, len(stored))
    found = Camns().fit(Problem(Dataset(stored, slopes=slopes), n_sources=3))
    expected, _ = separated(stored * slopes[:, None, None], 3)
    np.testing.assert_allclose(found.model.mixing, expected.model.mixing, atol=1e-4)


def test_the_fit_mask_chooses_where_to_fit_and_the_mask_where_to_map(rng):
    sources = blobs(rng, 3)
    values = mixed(rng, sources)
    values[:, 50:] = 5 * rng.random((10, 22, 72))
    fit_mask, mask = np.zeros((2, *GRID), bool)
    fit_mask[:50], mask[:, 4:] = True, True
    found, maps = separated(values, 3, mask=mask, fit_mask=fit_mask)
    np.testing.assert_array_equal(found.foreground, mask & fit_mask)
    assert maps[:, 50:, 4:].any() and not maps[:, :, :4].any()
    assert correlation_score(sources[:, :50, 4:], maps[:, :50, 4:]) > 0.998


@pytest.mark.parametrize(
    ("make", "n", "words"),
    [
        (lambda rng: rng.random((3, 2, 2)), 2, "too few samples"),
        (lambda rng: mixed(rng, blobs(rng, 3), noise=0), 4, "rank 3"),
        (lambda rng: mixed(rng, blobs(rng, 3), 3), 5, "rank 3"),
        (lambda rng: mixed(rng, blobs(rng, 1), noise=0), None, "rank 1"),
        (lambda rng: mixed(rng, blobs(rng, 3, level=-9) - 9), 3, "MCCA"),
        (lambda rng: np.ones((4, *GRID)), 2, "nothing to separate"),
        (lambda rng: np.full((4, *GRID), np.nan), 2, "nothing to separate"),
        (lambda rng: blobs(rng, 1), 2, "only one channel"),
    ],
)
def test_unsuitable_data_is_refused(rng, make, n, words):
    with pytest.raises(BssError, match=words):
        separated(make(rng), n)


@pytest.mark.parametrize(("size", "words"), [(0, "mask is empty"), (5, "too few samples")])
def test_a_mask_that_is_too_small_is_refused(rng, size, words):
    mask = (np.arange(72 * 72) < size).reshape(GRID)
    with pytest.raises(BssError, match=words):
        separated(mixed(rng, blobs(rng, 3)), 3, mask=mask)


@pytest.mark.parametrize("way", ["auto", "exact", "pure-regions"])
def test_progress_only_advances_and_can_cancel(rng, way):
    values, shares = mixed(rng, blobs(rng, 3) + 0.3), []
    separated(values, 3, way, progress=lambda share, _: shares.append(share))
    assert np.diff(shares).min() > -1e-9 and len(set(shares)) > 5

    def cancel(share, _):
        if share > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        separated(values, 3, way, progress=cancel)
