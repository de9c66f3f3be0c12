"""The saved form of a dataset's `Origin`: which files were read, and what was found in them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from bss_gui.core.dataset import Origin
from bss_gui.core.layout import Block, Layout
from bss_gui.core.load_options import Choice, LoadOptions

NO_TILE = -1


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedLayout:
    files: tuple[str, ...]  # Relative to the first of the paths that were opened.
    # Integers (blocks, 5): the channel, the index in `files`, the position in that file, the mosaic
    # tile or NO_TILE, and 1 for an imaginary part. A channel's blocks are in slice order.
    blocks: np.ndarray
    options: LoadOptions
    as_channel: bool  # Each file was read as one channel.
    checksum: int

    @classmethod
    def of(cls, layout: Layout, anchor: Path) -> Self:
        files: dict[Path, int] = {}
        rows = [
            (
                channel,
                files.setdefault(block.file, len(files)),
                block.position,
                NO_TILE if block.tile is None else block.tile,
                block.is_imaginary,
            )
            for channel, blocks in enumerate(layout.channels)
            for block in blocks
        ]
        return cls(
            files=tuple(relative_path(file, anchor) for file in files),
            blocks=np.array(rows, np.int32),
            options=layout.options,
            as_channel=layout.as_channel,
            checksum=layout.checksum,
        )

    def check(self, n_channels: int) -> None:
        if self.blocks.dtype.kind != "i" or self.blocks.shape[1:] != (5,):
            raise ValueError("the layout is not a table of blocks")
        channels, files = (set(column) for column in self.blocks.T[:2].tolist())
        if channels != set(range(n_channels)) or files != set(range(len(self.files))):
            raise ValueError("the layout does not match the channels and files")

    def restore(self, anchor: Path) -> Layout:
        files = [absolute_path(name, anchor) for name in self.files]
        channels: dict[int, list[Block]] = {}
        for channel, file, position, tile, is_imaginary in self.blocks.tolist():
            tile = None if tile == NO_TILE else tile
            block = Block(files[file], position, tile, is_imaginary > 0)
            channels.setdefault(channel, []).append(block)
        return Layout(
            tuple(map(tuple, channels.values())), self.options, self.as_channel, self.checksum
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedOrigin:
    """The fields have the meanings of those of `Origin`. Headers are read from the files again."""

    files: tuple[str, ...]  # Relative to the first of the paths that were opened.
    layout: SavedLayout | None
    format: str
    notes: tuple[str, ...]
    skipped: tuple[str, ...]
    choices: tuple[Choice, ...]
    offers: tuple[Choice, ...]
    series: Mapping[str, str]
    is_truncated: bool
    skipped_components: tuple[str, ...]
    channel_files: Mapping[str, str]

    @classmethod
    def of(cls, origin: Origin) -> Self:
        anchor = origin.paths[0]
        converted: dict[str, Any] = {
            "files": tuple(relative_path(file, anchor) for file in origin.files),
            "layout": origin.layout and SavedLayout.of(origin.layout, anchor),
        }
        return cls(**{item.name: getattr(origin, item.name) for item in fields(cls)} | converted)

    def restore(self, paths: Sequence[Path], options: LoadOptions) -> Origin:
        """The origin of the same data, which is now at `paths`."""
        converted: dict[str, Any] = {
            "files": tuple(absolute_path(name, paths[0]) for name in self.files),
            "layout": self.layout and self.layout.restore(paths[0]),
            "choices": tuple(map(_with_tuples, self.choices)),
            "offers": tuple(map(_with_tuples, self.offers)),
        }
        return Origin(paths=tuple(paths), options=options, **vars(self) | converted)


def relative_path(path: Path, start: Path) -> str:
    is_on_another_drive = path.anchor != start.anchor
    return (path if is_on_another_drive else Path(os.path.relpath(path, start))).as_posix()


def absolute_path(relative: str, start: Path) -> Path:
    return Path(os.path.normpath(start / relative))


def _with_tuples(choice: Choice) -> Choice:
    """JSON turns tuples into lists, which would not compare equal to the values of the options."""

    def restored(value: Any) -> Any:
        return tuple(value) if isinstance(value, list) else value

    alternatives = tuple(
        replace(option, value=restored(option.value)) for option in choice.alternatives
    )
    return replace(choice, alternatives=alternatives, chosen=restored(choice.chosen))
