"""Reads a ZIP archive by unpacking it to a temporary folder and opening that folder."""

from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.load import read_dataset
from bss_gui.io.unpacking import unpacked


def read(path: Path, options: LoadOptions) -> Dataset:
    with unpacked(path) as folder:
        data = read_dataset([folder], options)
    return data.with_origin(files=(path,))
