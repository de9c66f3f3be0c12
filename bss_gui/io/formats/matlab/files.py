"""Reads MAT files of versions 4 to 7.3, and writes version 5.

An array inside a struct is named `outer.inner`. A cell array of equal arrays is stacked along a new
last axis. Sparse matrices are not read from version 7.3 files.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.io.arrays.hints import Variable, metadata_variables
from bss_gui.io.arrays.layout import axis_order
from bss_gui.io.arrays.variables import VariableFile
from bss_gui.io.formats.matlab.elements import append_matrix, checked_version, list_variables
from bss_gui.io.streams import ProgressFile, transposed

_ITEM_BYTES = {"double": 8, "single": 4, "logical": 1, "sparse": 8} | {
    f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)
}
_VERSION_5_MAX_BYTES = 2**31 - 1024  # A variable is limited to 2 GiB, including its header.


def read(path: Path, options: LoadOptions, as_channel: bool = False) -> Dataset:
    def dataset(variables: Iterator[tuple[str, Variable]]) -> Dataset:
        non_empty = {key: variable for key, variable in variables if variable.size}
        return VariableFile(path, "MAT", non_empty, column_major=True).dataset(options, as_channel)

    if (version := checked_version(path)) != "7.3":
        return dataset(_pre_hdf5_variables(path, version))
    import h5py

    with h5py.File(path, "r", locking=False) as root:
        return dataset(_hdf5_variables(root, "", path.name))


def write(
    maps: np.ndarray, names: Sequence[str], data: Dataset, path: Path, units: Sequence[str] = ()
) -> None:
    """Write maps (n, *grid) in MATLAB's axis order, which is (rows, columns, slices, sources).

    Without names, the array is a mask.
    """
    if maps.nbytes > _VERSION_5_MAX_BYTES:
        raise BssError(
            "A MAT file stores up to 2 GiB of maps. Export fewer, or use another format."
        )
    order = axis_order(maps.ndim, maps.ndim - 1 if names else None, column_major=True)
    metadata = metadata_variables(names, units, data)
    for key in metadata.keys() & {"source_names", "units"}:
        metadata[key] = metadata[key].astype(object)  # An object array is saved as a cell array.
    with path.open("wb") as file:
        scipy.io.savemat(file, metadata, oned_as="column")
        array = np.atleast_2d(maps.transpose(np.argsort(order)))
        append_matrix(file, "sources" if names else "mask", array)


def _pre_hdf5_variables(path: Path, version: str) -> Iterator[tuple[str, Variable]]:
    """The numeric variables of a file older than version 7.3."""
    with ProgressFile(path) as file:
        arrays = scipy.io.whosmat(file) if version == "4" else list(list_variables(file))
    for key, shape, kind in arrays:
        if kind in _ITEM_BYTES:
            reader = partial(_read_pre_hdf5, path, key, shape, _ITEM_BYTES[kind])
            yield key, Variable(shape, reader, is_sparse=kind == "sparse")
        elif kind in ("struct", "cell"):
            limits.check_size(shape, 8, path.name)
            yield from _numeric_arrays(key, _load_variable(path, key), path.name)


def _load_variable(path: Path, key: str) -> Any:
    with ProgressFile(path) as file:
        return scipy.io.loadmat(file, variable_names=[key])[key]


def _read_pre_hdf5(
    path: Path, key: str, shape: Sequence[int], item_bytes: int, order: Sequence[int]
) -> np.ndarray:
    """Read a variable as a contiguous array with its axes in the given order."""
    limits.check_size(shape, item_bytes, path.name)
    array = _load_variable(path, key)
    if not isinstance(array, np.ndarray):
        array = array.toarray()
    reordered = array.transpose(order)
    if array.dtype.isnative and reordered.flags.c_contiguous:
        return reordered
    planes = reordered.swapaxes(-1, -2)
    if not (array.dtype.isnative and planes.flags.c_contiguous and array.ndim > 2):
        return _from_column_major(array.T, path.name, order)
    # In the usual layout only rows and columns change places, so each plane is transposed in place.
    result = planes.reshape(reordered.shape)
    for index in tracked(list(np.ndindex(reordered.shape[:-2])), f"Reading {path.name}"):
        result[index] = reordered[index].copy()
    return result


def _numeric_arrays(key: str, value: Any, file_name: str) -> Iterator[tuple[str, Variable]]:
    """The numeric arrays in a value, which may be a struct or a cell array."""
    if type(value) is not np.ndarray:  # Strings, tables and functions come as subclasses.
        return
    if value.dtype.kind in "buifc":
        yield key, Variable(value.shape, partial(_from_column_major, value.T, file_name))
    elif value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _numeric_arrays(f"{key}.{field}", value[field].item(), file_name)
    elif value.dtype == object and _are_stackable(list(value.flat)):
        stack = np.stack(list(value.flat), axis=-1)  # A cell array with one image in each cell.
        yield from _numeric_arrays(key, stack, file_name)


def _are_stackable(cells: list[Any]) -> bool:
    numeric = all(type(cell) is np.ndarray and cell.dtype.kind in "buifc" for cell in cells)
    return numeric and len({cell.shape for cell in cells}) == 1


def _hdf5_variables(group: Any, prefix: str, file_name: str) -> Iterator[tuple[str, Variable]]:
    """The numeric variables of a version 7.3 file, which is an HDF5 file."""
    for key, item in group.items():
        kind = _hdf5_class(item)
        if kind == "struct":
            yield from _hdf5_variables(item, f"{prefix}{key}.", file_name)
        elif _is_hdf5_array(item):
            reader = partial(_from_column_major, item, file_name)
            yield prefix + key, Variable(item.shape[::-1], reader)
        elif kind == "cell":  # It is stored as an array of references to its cells.
            contents = (item.file[reference] for reference in item[()].T.flat)
            cells = list(takewhile(_is_hdf5_array, contents))
            if len(cells) == item.size and len({cell.shape for cell in cells}) == 1:
                shape = *cells[0].shape[::-1], len(cells)
                yield prefix + key, Variable(shape, partial(_read_hdf5_cells, cells, file_name))


def _hdf5_class(item: Any) -> str:
    """The item's MATLAB class, or "" if it is empty, in which case it stores only its sizes."""
    if "MATLAB_empty" in item.attrs:
        return ""
    return np.bytes_(item.attrs.get("MATLAB_class", b"")).decode()


def _is_hdf5_array(item: Any) -> bool:
    """Whether the item is a dense numeric array. A sparse one is a group, which has no shape."""
    return _hdf5_class(item) in _ITEM_BYTES and hasattr(item, "shape")


def _read_hdf5_cells(cells: list[Any], file_name: str, order: Sequence[int]) -> np.ndarray:
    limits.check_size((len(cells), *cells[0].shape), cells[0].dtype.itemsize, file_name)
    stack = np.stack([cell[()] for cell in tracked(cells, f"Reading {file_name}")])
    return _from_column_major(stack, file_name, order)


def _from_column_major(source: Any, file_name: str, order: Sequence[int]) -> np.ndarray:
    """Copy `source`, which has MATLAB's axes in reverse, with its axes in the given order.

    HDF5 stores complex values as records, which are converted.
    """
    array = transposed(source, [source.ndim - 1 - axis for axis in order], file_name)
    if not array.dtype.names:
        return array
    if array.dtype["real"].kind == "f":
        return array.view(f"c{array.itemsize}")
    return array["real"] + np.complex64(1j) * array["imag"]
