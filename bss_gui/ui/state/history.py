"""The undo and redo stacks. Each entry is a snapshot of the mask, regions and classes."""

from typing import Any

Drawing = dict[str, Any]
BUDGET_BYTES = 1 << 29


class History:
    def __init__(self) -> None:
        self._past: list[Drawing] = []
        self._future: list[Drawing] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def record(self, before: Drawing) -> None:
        self._past.append(before)
        self._future.clear()
        while len(self._past) > 1 and self._bytes() > BUDGET_BYTES:
            del self._past[0]

    def undo(self, now: Drawing) -> Drawing:
        self._future.append(now)
        return self._past.pop()

    def redo(self, now: Drawing) -> Drawing:
        self._past.append(now)
        return self._future.pop()

    def _bytes(self) -> int:
        # Snapshots share the arrays that did not change, so each array is counted once.
        arrays = {
            id(array): array.nbytes
            for step in self._past
            for array in (
                step["mask"],
                step["classes"] and step["classes"].clusters,
                *(region.voxels for region in step["regions"]),
            )
            if array is not None
        }
        return sum(arrays.values())
