import pytest

from tests.ui.end_to_end.driver import Driver
from tests.ui.windows import dispose


@pytest.fixture
def driver(qtbot, tmp_path, monkeypatch):
    driver = Driver(tmp_path)
    driver.catch_errors(monkeypatch)
    yield driver
    try:
        driver.settle()
    finally:
        dispose(qtbot, driver.window)
