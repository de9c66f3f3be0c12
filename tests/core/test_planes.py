import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import plane_of

TOWARDS = {"R": (0, 1), "L": (0, -1), "A": (1, 1), "P": (1, -1), "S": (2, 1), "I": (2, -1)}
signs = st.lists(st.sampled_from([-1, 1]), min_size=3, max_size=3)


@given(st.permutations(range(3)), signs, st.integers(0, 2))
def test_marks_tell_the_truth_however_the_volume_is_stored(order, flips, normal):
    affine = np.eye(4)
    affine[:3, :3] = (np.eye(3)[:, order] + 0.1) * flips * [3, 1, 2]
    data = Dataset(np.arange(2 * 120).reshape(2, 4, 5, 6), affine=affine)
    plane = plane_of(data, normal, 1)
    assert plane.orientation_letters in ("APRL", "SIRL", "SIAP")
    corner = affine @ [*plane.to_grid(0, 0), 1]
    for mark, step in [
        (plane.orientation_letters[1], (1, 0)),
        (plane.orientation_letters[3], (0, 1)),
    ]:
        axis, sign = TOWARDS[mark]
        assert sign * (affine @ [*plane.to_grid(*step), 1] - corner)[axis] > 0.5
    assert plane.from_grid(plane.to_grid(2, 3)) == (2, 3)
    assert plane.read(data, 1)[2, 3] == data.stored[1][plane.to_grid(2, 3)]


def test_the_acquired_plane_comes_first():
    assert plane_of(Dataset(np.ones((2, 5, 1, 5)))).normal == 1
    assert plane_of(Dataset(np.ones((2, 5, 5, 5)), spacing=(1, 1, 4))).normal == 2
