import errno
import os
import tempfile
import zipfile

import pytest

from bss_gui import BssError
from bss_gui.io.formats.archive import remove_abandoned_folders, unpacked
from bss_gui.io.locking import exclusive_lock


@pytest.fixture(params=["ENOLCK", "EOPNOTSUPP", "EINVAL"])
def no_locks(request, monkeypatch, tmp_path):
    def flock(*_):
        raise OSError(getattr(errno, request.param), "This file system has no locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


def test_a_held_lock_is_refused_until_it_is_released(tmp_path):
    path = tmp_path / "lock"
    with exclusive_lock(path, ""), pytest.raises(BssError, match="Busy"):
        exclusive_lock(path, "Busy").__enter__()
    with exclusive_lock(path, "Busy") as is_locked:
        assert is_locked


def test_without_locks_an_archive_unpacks_and_is_deleted_only_when_old(tmp_path, no_locks):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("one.txt", "1")
    with unpacked(tmp_path / "a.zip") as folder:
        remove_abandoned_folders()
        assert (folder / "one.txt").read_text() == "1"
        os.utime(folder.parent, (0, 0))
        remove_abandoned_folders()
        assert not folder.exists()
