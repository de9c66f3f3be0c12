import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

os.environ["QT_QPA_PLATFORM"] = os.environ.get("BSS_GUI_TEST_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=15, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=sys.platform == "win32")
def offscreen_font(tmp_path_factory):
    """On Windows the offscreen platform finds no fonts, so it is given the usual one of Linux."""
    import matplotlib

    folder = tmp_path_factory.mktemp("fonts")
    for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
        shutil.copy(Path(matplotlib.get_data_path(), "fonts", "ttf", name), folder)
    os.environ["QT_QPA_FONTDIR"] = str(folder)


@pytest.fixture(autouse=True)
def no_stray_windows(request):
    """Fail a test in which the program shows a widget as a window by accident."""
    if "qapp" not in request.fixturenames:
        yield
        return
    from tests.stray_windows import recording_stray_windows

    with recording_stray_windows(request.getfixturevalue("qapp")) as strays:
        yield
    assert not strays, f"These were shown before they had a parent: {strays}"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("BSS_GUI_TEST_DATA", default)).resolve()
    if not folder.is_dir():
        pytest.skip("BSS_GUI_TEST_DATA names no folder of public test files")
    return folder
