"""Saving a workspace as a project file, and opening it again.

The record of a project has three keys. "data" describes the dataset and how its files were read,
"prepared" lists each prepared version of it once, and "workspace" holds everything else, including
the maps. Nothing is fitted or estimated when a project is opened.
"""

import zipfile
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Prepared
from bss_gui.core.progress import Progress, reporting_to
from bss_gui.io.atomic import FileStamp, file_stamp, replacing
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.storage import PROJECT_SUFFIX, saved_files
from bss_gui.workflow.storage.archive import (
    RECORD_NAME,
    ExternalArrays,
    open_archive,
    write_archive,
)
from bss_gui.workflow.storage.migrations.data import old_readings
from bss_gui.workflow.storage.migrations.outputs import with_old_outputs
from bss_gui.workflow.storage.outputs import SavedMeasurement, SavedPrepared
from bss_gui.workflow.storage.project_data import DataChanged, DataMissing, SavedData, find_data
from bss_gui.workflow.storage.records import GetArray, PutArray, from_record, to_record
from bss_gui.workflow.workspace import Workspace

__all__ = ["DataChanged", "DataMissing", "open_project", "save_project", "save_recovery_copy"]

# The fields of a workspace that are computed from the data's values, and so do not outlive them.
_OUTPUT_FIELDS = ("runs", "current", "measurements", "prepared", "checks")


def save_project(
    workspace: Workspace, path: str | PathLike[str], *, expected_stamp: FileStamp | None = None
) -> FileStamp | None:
    """Write the project, and return the stamp to pass as `expected_stamp` the next time.

    An existing file is left as it was if writing fails or is cancelled, if it has changed since it
    had the stamp `expected_stamp`, or if it is not a project.
    """
    path = Path(path)
    with replacing(path, expected_stamp, inputs=workspace.data) as temporary:
        # A mask that was loaded before the project was last opened is not known as an input.
        if path.is_file() and path.stat().st_size and not _is_project(path):
            raise BssError(f"{path} is not a project, and would be lost. Save elsewhere.")
        with temporary.open("wb") as file:
            write_archive(file, partial(_project_body, workspace, path.parent))
    return file_stamp(path)


def save_recovery_copy(workspace: Workspace, path: Path, arrays: ExternalArrays) -> None:
    """Write a project that `open_project` can open, with its large arrays kept in `arrays`."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        write_archive(file, partial(_project_body, workspace, path.parent), arrays)
    arrays.remove_unused()


def open_project(
    path: str | PathLike[str],
    *,
    data_paths: Sequence[Path] | None = None,
    accept_changed: bool = False,
    progress: Progress | None = None,
) -> Workspace:
    """Open a saved project.

    Args:
        path: The .bssproj file.
        data_paths: Where the data is now, if it has moved.
        accept_changed: If the data has changed, open it with the project's settings, and with its
            masks and regions if the grid is the same, but without its runs and measurements.
        progress: Called with the fraction done and the name of the current step.

    Raises:
        DataMissing: The data's files cannot be found or read.
        DataChanged: The files hold other values than when the project was saved.

    Example:
        >>> project = open_project("study.bssproj")
        >>> maps = [run.result.sources for run in project.runs]
    """
    path = Path(path)
    with reporting_to(progress), ExitStack() as stack:
        with saved_files.reading(path, "project"):
            record, get = stack.enter_context(open_archive(path))
            body = saved_files.body_of(record, "project")
            saved = from_record(body["data"], SavedData, get)
        data, is_unchanged = find_data(saved, path, data_paths, old_readings)
        if not (is_unchanged or accept_changed):
            raise DataChanged(
                f"The data, {data.name}, is not the same as when {path.name} was saved, "
                "so the project's runs do not belong to it."
            )
        with saved_files.reading(path, "project"):
            if is_unchanged:
                return with_old_outputs(_read_workspace(body, data, get), body, get)
            return _read_for_changed_data(body["workspace"], saved, data, get)


def _is_project(path: Path) -> bool:
    if path.suffix.lower() == PROJECT_SUFFIX:
        return True
    return zipfile.is_zipfile(path) and zipfile.Path(path, RECORD_NAME).exists()


def _project_body(workspace: Workspace, folder: Path, put: PutArray) -> dict[str, Any]:
    indices: dict[Prepared, int] = {}
    custom: dict[type, Any] = {
        Dataset: lambda _: "data",
        Prepared: lambda prepared: indices.setdefault(prepared, len(indices)),
        Measurement: lambda measurement: to_record(SavedMeasurement.of(measurement), put, custom),
    }
    record = to_record(workspace, put, custom)
    return {
        "data": to_record(SavedData.of(workspace.data, folder), put),
        "prepared": [to_record(SavedPrepared.of(prepared), put) for prepared in indices],
        "workspace": record,
    }


def _read_workspace(body: dict[str, Any], data: Dataset, get: GetArray) -> Workspace:
    shared: dict[Hashable, Dataset] = {}
    entries = [from_record(record, SavedPrepared, get) for record in body["prepared"]]
    prepared = [entry.restore(data, shared) for entry in entries]
    custom: dict[type, Any] = {
        Dataset: lambda _: data,
        Prepared: dict(enumerate(prepared)).__getitem__,
        Measurement: lambda saved: from_record(saved, SavedMeasurement, get, custom).restore(),
    }
    return from_record(body["workspace"], Workspace, get, custom)


def _read_for_changed_data(
    record: dict[str, Any], saved: SavedData, data: Dataset, get: GetArray
) -> Workspace:
    """Read only those parts of the workspace that still apply to data with other values."""
    if saved.shares_grid_with(data):
        kept = {key: value for key, value in record.items() if key not in _OUTPUT_FIELDS}
    else:
        kept = {key: record[key] for key in ("data", "method", "settings")}
    return from_record(kept, Workspace, get, {Dataset: lambda _: data})
