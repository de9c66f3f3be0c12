"""The container of a project: a ZIP file with one JSON record, and the arrays that it names."""

import json
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

from bss_gui.core.progress import report_progress, tracked
from bss_gui.workflow.storage import saved_files
from bss_gui.workflow.storage.codecs import Codec
from bss_gui.workflow.storage.packing import layout_of, packed, packed_size, unpacked

RECORD = "project.json"
BLOCK_BYTES = 1 << 21


def write_archive(file: IO[bytes], schema: Codec, value: Any) -> None:
    """An array that is used in several places is stored once."""
    members: dict[int, tuple[str, np.ndarray]] = {}

    def put(array: np.ndarray) -> dict[str, Any]:
        name, _ = members.setdefault(id(array), (f"arrays/{len(members)}", array))
        return layout_of(array) | {"member": name}

    record = saved_files.heading("project") | schema.write(value, put)
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(RECORD, json.dumps(record, indent=1))
        for name, array in tracked(members.values()):
            # Measured numbers hardly shrink, and trying is slow.
            archive.compression = ZIP_DEFLATED if array.itemsize == 1 else ZIP_STORED
            content = packed(array)
            with archive.open(name, "w", force_zip64=True) as member:
                for start in range(0, content.size, BLOCK_BYTES):
                    report_progress(start / content.size, "Saving the project")
                    member.write(content[start : start + BLOCK_BYTES].data)


def read_archive(file: IO[bytes], schema: Codec) -> Any:
    arrays: dict[str, np.ndarray] = {}

    def get(layout: dict[str, Any]) -> np.ndarray:
        name = layout["member"]
        if name not in arrays:
            if archive.getinfo(name).file_size != packed_size(layout):
                raise ValueError("an array has the wrong length")
            content = np.empty(packed_size(layout), np.uint8)
            with archive.open(name) as member:
                for start in range(0, content.size, BLOCK_BYTES):
                    report_progress(len(arrays) / len(archive.filelist), "Reading the project")
                    block = np.frombuffer(member.read(BLOCK_BYTES), np.uint8)
                    content[start : start + BLOCK_BYTES] = block
            arrays[name] = unpacked(layout, content)
        return arrays[name]

    with ZipFile(file) as archive:
        with archive.open(RECORD) as member:
            record = json.loads(member.read(saved_files.MAX_JSON_BYTES))
        return schema.read(saved_files.body_of(record, "project"), get)
