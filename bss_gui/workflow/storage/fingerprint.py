"""Identifying a dataset by a hash of its values, without naming its files or the patient."""

import hashlib
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.io.discovery.series import hashed_key
from bss_gui.io.formats.registry import SCANNER_FORMATS
from bss_gui.methods.joint.channels import contrasts_of

BLOCK_BYTES = 1 << 23  # Blocks are hashed in parallel. Changing their size changes every hash.

_hashes: WeakKeyDictionary[Dataset, str] = WeakKeyDictionary()


@dataclass(frozen=True)
class Fingerprint:
    """What a recipe records about the data that it was made on."""

    sha256: str
    shape: tuple[int, ...]  # Channels, then the grid.
    format: str = ""
    file_count: int = 0
    series: tuple[str, ...] = ()  # Each DICOM series' alias: its hashed description and its rank.
    contrasts: tuple[str, ...] = ()  # Each channel's MRI contrast, such as FLAIR, if they differ.


def fingerprint(data: Dataset) -> Fingerprint:
    origin = data.origin
    digest, series = hash_of(data), tuple(origin.series.values())
    shape, file_count = data.stored.shape, len(origin.files)
    return Fingerprint(digest, shape, origin.format, file_count, series, contrasts_of(data))


def shareable_options(data: Dataset) -> LoadOptions:
    """The data's load options, with any file names in `series` replaced by their hashes."""
    options = data.origin.options
    is_numbered = data.origin.format in SCANNER_FORMATS
    series = options.series and tuple(
        key if is_numbered and re.fullmatch(r"[\d.]+", key) else hashed_key(key)
        for key in options.series
    )
    return replace(options, series=series)


def hash_of(data: Dataset) -> str:
    """The SHA-256 of the values that were read. It is computed once for each dataset.

    Hashing the files instead would read them twice, and they may have changed since loading.
    """
    if data not in _hashes:
        digest = hashlib.sha256(f"{data.stored.dtype.str}{data.stored.shape}".encode())
        for factors in (data.slopes, data.intercepts):
            digest.update(b"none" if factors is None else factors.tobytes())
        parts = [data.stored]
        if data.native_images:
            # Interpolation may round differently on another computer, so its inputs are hashed.
            images = map(data.native_image, range(data.n_channels))
            parts = [np.asarray(data.affine, np.float32)] + [
                image.values if image else channel
                for image, channel in zip(images, data.stored, strict=True)
            ]
        pool = ThreadPoolExecutor(4)
        try:
            blocks = [
                pool.submit(hashlib.sha256, flat[start : start + BLOCK_BYTES].data)
                for flat in (part.ravel().view(np.uint8) for part in parts)
                for start in range(0, flat.size, BLOCK_BYTES)
            ]
            for block in tracked(blocks, "Hashing the data"):
                digest.update(block.result().digest())
        finally:
            pool.shutdown(cancel_futures=True)
        _hashes[data] = digest.hexdigest()
    return _hashes[data]
