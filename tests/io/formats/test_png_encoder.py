import numpy as np
import pytest
from imagecodecs import png_decode

from bss_gui.io.formats.png_encoder import png_bytes


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 1), (33, 50), (1, 1, 3), (20, 31, 3)])
def test_libpng_reads_back_the_same_pixels(rng, shape, dtype):
    pixels = rng.integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    for view in (pixels, pixels[::-1].swapaxes(0, 1)):
        np.testing.assert_array_equal(png_decode(png_bytes(view)), view, strict=True)
