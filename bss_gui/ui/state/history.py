"""The undo and redo stacks. Each entry is a snapshot of the mask and the regions."""

from typing import Any

Snapshot = dict[str, Any]
MAX_BYTES = 1 << 29


class History:
    def __init__(self) -> None:
        self._undo_stack: list[Snapshot] = []
        self._redo_stack: list[Snapshot] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stack)

    @property
    def can_redo(self) -> bool:
        return bool(self._redo_stack)

    def record(self, before: Snapshot) -> None:
        self._undo_stack.append(before)
        self._redo_stack.clear()
        while len(self._undo_stack) > 1 and self._bytes() > MAX_BYTES:
            del self._undo_stack[0]

    def undo(self, current: Snapshot) -> Snapshot:
        self._redo_stack.append(current)
        return self._undo_stack.pop()

    def redo(self, current: Snapshot) -> Snapshot:
        self._undo_stack.append(current)
        return self._redo_stack.pop()

    def _bytes(self) -> int:
        # Snapshots share the arrays that did not change, so each array is counted once.
        arrays = {
            id(array): array.nbytes
            for step in self._undo_stack
            for array in (
                step["mask"],
                *(region.voxels for region in step["regions"]),
            )
            if array is not None
        }
        return sum(arrays.values())
