"""Reads and writes NumPy's NPY and NPZ files. Pickled objects are never loaded."""

import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import LoadOptions
from bss_gui.io import streams
from bss_gui.io.arrays.hints import Variable, metadata_variables
from bss_gui.io.arrays.variables import VariableFile


def read(path: Path, options: LoadOptions, as_channel: bool = False) -> Dataset:
    def dataset(label: str, openers: dict[str, Callable[[], IO[bytes]]]) -> Dataset:
        members_by_key = {key: _variable(opener, path.name) for key, opener in openers.items()}
        variables = {key: variable for key, variable in members_by_key.items() if variable}
        return VariableFile(path, label, variables, column_major=False).dataset(options, as_channel)

    if path.suffix.lower() == ".npy":
        return dataset("NPY", {"array": lambda: path.open("rb")})
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        return dataset(
            "NPZ", {name.removesuffix(".npy"): partial(archive.open, name) for name in members}
        )


def write(
    maps: np.ndarray, names: Sequence[str], data: Dataset, path: Path, units: Sequence[str] = ()
) -> None:
    """Write only the array to an NPY file, or the array and its metadata to an NPZ file.

    Without names, the array is a mask.
    """
    with path.open("wb") as file:
        if path.suffix.lower() == ".npy":
            np.save(file, maps)
        else:
            arrays = {
                "sources" if names else "mask": maps,
                **metadata_variables(names, units, data),
            }
            np.savez(file, **arrays)  # type: ignore[arg-type]


def _read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """Read the shape, whether the order is Fortran's, and the type, and stop at the values."""
    first_version = npy.read_magic(stream) == (1, 0)
    return (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(stream)


def _variable(opener: Callable[[], IO[bytes]], name: str) -> Variable | None:
    """The array as a lazily read variable, or None if it is empty or not numeric."""
    with opener() as stream:
        shape, fortran_order, dtype = _read_header(stream)

    def read_in_order(order: Sequence[int]) -> np.ndarray:
        stored = streams.allocate([shape[axis] for axis in order], dtype, name)
        view = np.atleast_1d(stored.transpose(np.argsort(order)))
        with opener() as stream:
            _read_header(stream)
            streams.read_into(view.T if fortran_order else view, stream, dtype, name)
            streams.verify_checksum(stream)
        return stored

    return Variable(shape, read_in_order) if dtype.kind in "buifc" and all(shape) else None
