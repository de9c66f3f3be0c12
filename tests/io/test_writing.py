"""Atomic files and safe CSV."""

import csv
import os

import pytest

from bss_gui import BssError
from bss_gui.io.atomic import replacing
from bss_gui.io.csv_writer import csv_text, write_csv


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(BssError, match=r"Could not write .*gone"):
        write_csv(tmp_path / "gone" / "a.csv", ["a"], [])


def test_what_a_killed_program_left_is_removed_once_it_is_old(tmp_path):
    old, recent = (tmp_path / f".bss-unfinished-{name}" for name in "ab")
    old.mkdir()
    recent.mkdir()
    os.utime(old, (0, 0))
    write_csv(tmp_path / "a.csv", ["a"], [])
    assert recent.exists() and not old.exists()


def test_text_stays_text_and_numbers_stay_numbers():
    text = csv_text(["=1+1", " @x", 'a,"b"'], [[-1.5, "-fat", None], ["x\ry", 2, "é"]])
    assert list(csv.reader(text.splitlines())) == [
        ["'=1+1", "' @x", 'a,"b"'],
        ["-1.5", "'-fat", ""],
        ["x y", "2", "é"],
    ]


def test_only_accents_bring_a_byte_order_mark(tmp_path):
    for name, expected in [("a", b"a\n"), ("é", b"\xef\xbb\xbf\xc3\xa9\n")]:
        write_csv(tmp_path / "a.csv", [name], [])
        assert (tmp_path / "a.csv").read_bytes() == expected


def test_a_folder_that_denies_writing_is_tried_once(tmp_path, monkeypatch):
    tries = []

    def deny(path, *_, **__):
        tries.append(path)
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr("os.mkdir", deny)
    with pytest.raises(BssError, match="can write to"), replacing(tmp_path / "a.txt"):
        pass
    assert len(tries) == 1
