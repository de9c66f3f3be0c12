import numpy as np
import pytest

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError


def test_every_way_of_reading_calibrates_alike(rng):
    stored = rng.integers(0, 99, (3, 4, 5, 6)).astype("i2")
    slopes, intercepts = rng.random((3, 4)), rng.random(3)
    expected = stored * slopes[..., None, None] + intercepts[:, None, None, None]
    data = Dataset(stored, slopes, intercepts)
    chunks = np.hstack([data.samples(chunk) for chunk in data.chunks(7)])
    picked = np.array([119, 0, 31])
    for found, wanted in [
        (data.values, expected),
        (data.read(1, slice(None), 2), expected[1, :, 2]),
        (chunks, expected.reshape(3, -1)),
        (data.samples(picked), expected.reshape(3, -1)[:, picked]),
        (data.with_channels([2, 0]).values, expected[[2, 0]]),
    ]:
        np.testing.assert_allclose(found, wanted, rtol=1e-5)
    assert data.stored.dtype == "i2"


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones(9), "shaped"),
        (np.ones((2, 0)), "shaped"),
        (np.ones((2, 9), complex), "real numbers"),
        (np.ones((5000, 2)), "limit"),
    ],
)
def test_unusable_arrays_are_refused(array, cause):
    with pytest.raises(BssError, match=cause):
        Dataset(array)
