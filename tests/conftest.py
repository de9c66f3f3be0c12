import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

os.environ["QT_QPA_PLATFORM"] = os.environ.get("BSS_GUI_TEST_PLATFORM", "offscreen")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=15, database=None)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("BSS_GUI_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("BSS_GUI_TEST_DATA names no folder of public test files")
    return folder
