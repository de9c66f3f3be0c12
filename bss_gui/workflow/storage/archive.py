"""The container of a project: a ZIP file with one JSON record, and the arrays that it refers to.

A recovery copy (an autosave) is rewritten every few seconds, so it keeps its large arrays in
separate files, each of which is written only once. See `ExternalArrays`.
"""

import json
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from weakref import WeakValueDictionary
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

from bss_gui.core.progress import report_progress, tracked
from bss_gui.io.atomic import replacing
from bss_gui.workflow.storage import ARRAY_FOLDER_SUFFIX, saved_files
from bss_gui.workflow.storage.packing import layout_of, packed, packed_size, unpacked
from bss_gui.workflow.storage.records import GetArray, PutArray

RECORD_NAME = "project.json"
BLOCK_BYTES = 1 << 21  # Progress is reported, and cancelling is possible, after each block.
MIN_EXTERNAL_BYTES = 1 << 18  # Rewriting a smaller array is about as quick as creating a file.


class ExternalArrays:
    """The folder beside a recovery copy that holds its large arrays.

    Arrays are never changed in place, so one that has been written is recognised by its identity.
    """

    def __init__(self, project: Path) -> None:
        self.folder = project.with_suffix(ARRAY_FOLDER_SUFFIX)
        self._written: WeakValueDictionary[str, np.ndarray] = WeakValueDictionary()
        self._in_use: set[str] = set()

    def put(self, array: np.ndarray) -> str:
        """Write the array unless it is there already, and return the name of its file."""
        name = next((name for name, known in self._written.items() if known is array), None)
        if name is None or not (self.folder / name).exists():
            name = name or uuid.uuid4().hex
            self.folder.mkdir(mode=0o700, exist_ok=True)
            with replacing(self.folder / name) as temporary, temporary.open("wb") as file:
                _write_array(array, file)
            self._written[name] = array
        self._in_use.add(name)
        return name

    def remove_unused(self) -> None:
        """Delete the files that were not passed to `put` since the last call."""
        for file in self.folder.glob("*"):
            if file.is_dir():  # A program that was killed while writing leaves a staging folder.
                shutil.rmtree(file)
            elif file.name not in self._in_use:
                file.unlink()
        self._in_use = set()


def write_archive(
    file: IO[bytes],
    make_body: Callable[[PutArray], dict[str, Any]],
    external: ExternalArrays | None = None,
) -> None:
    """Write the record that `make_body` returns. An array that is used twice is stored once."""
    members: dict[int, tuple[str, np.ndarray]] = {}

    def put(array: np.ndarray) -> dict[str, Any]:
        if external and array.nbytes >= MIN_EXTERNAL_BYTES:
            return layout_of(array) | {"file": external.put(array)}
        name, _ = members.setdefault(id(array), (f"arrays/{len(members)}", array))
        return layout_of(array) | {"member": name}

    record = saved_files.heading("project") | make_body(put)
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(RECORD_NAME, json.dumps(record))
        for name, array in tracked(members.values()):
            # Masks and labels compress well. Measured values hardly do, and trying is slow.
            archive.compression = ZIP_DEFLATED if array.itemsize == 1 else ZIP_STORED
            with archive.open(name, "w", force_zip64=True) as member:
                _write_array(array, member)


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[Any, GetArray]]:
    """Yield the record, and a function that reads the arrays that it refers to."""
    arrays: dict[str, np.ndarray] = {}

    def get(layout: dict[str, Any]) -> np.ndarray:
        name = layout.get("file") or layout["member"]
        if name not in arrays:
            external = path.with_suffix(ARRAY_FOLDER_SUFFIX) / Path(name).name
            with external.open("rb") if "file" in layout else archive.open(name) as file:
                arrays[name] = _read_array(layout, file, len(arrays) / len(archive.filelist))
        return arrays[name]

    with ZipFile(path) as archive:
        with archive.open(RECORD_NAME) as member:
            record = json.loads(member.read(saved_files.MAX_JSON_BYTES))
        yield record, get


def _write_array(array: np.ndarray, file: IO[bytes]) -> None:
    content = packed(array)
    for start in range(0, content.size, BLOCK_BYTES):
        report_progress(start / content.size, "Saving the project")
        file.write(content[start : start + BLOCK_BYTES].data)


def _read_array(layout: dict[str, Any], file: IO[bytes], fraction_done: float) -> np.ndarray:
    content, size = np.empty(packed_size(layout), np.uint8), 0
    while block := file.read(BLOCK_BYTES):
        report_progress(fraction_done, "Reading the project")
        content[size : size + len(block)] = np.frombuffer(block, np.uint8)
        size += len(block)
    if size != content.size:
        raise ValueError("an array has the wrong length")
    return unpacked(layout, content)
