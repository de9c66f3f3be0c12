"""The user's review of a study: which subjects are accepted or excluded, and their groups.

The review has a file of its own, so that it survives when the batch is run again.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from bss_gui.core.errors import BssError
from bss_gui.core.formatting import truncated_list
from bss_gui.io.faults import parsing
from bss_gui.io.formats.table.records import header_key, read_records
from bss_gui.workflow.batch.inputs import REVIEW_NAME
from bss_gui.workflow.storage import saved_files

Decision = Literal["not reviewed", "accepted", "excluded"]
ID_COLUMNS = ("participant_id", "participant", "subject_id", "subject", "name", "id")
GROUP_COLUMN = "group"


@dataclass(frozen=True)
class SubjectReview:
    decision: Decision = "not reviewed"
    group: str = ""


@dataclass(frozen=True)
class Review:
    subjects: Mapping[str, SubjectReview]

    def of(self, name: str) -> SubjectReview:
        return self.subjects.get(name, SubjectReview())


class GroupColumnNeeded(BssError):
    """A table of subjects has several columns, and none is known to hold the groups."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self.columns = tuple(columns)
        super().__init__(
            f"Which column of {path.name} holds the groups? Give one of "
            f"{truncated_list(columns)} with --group-column."
        )


def read_review(folder: Path) -> Review:
    if not (path := folder / REVIEW_NAME).exists():
        return Review({})
    with saved_files.reading(path, "review"):
        return saved_files.read_json(path, "review", Review)


def update_review(folder: Path, changes: Mapping[str, Mapping[str, Any]]) -> Review:
    """Change some fields of `SubjectReview` for each of the named subjects, and save the review."""
    old = read_review(folder)
    changed = {name: replace(old.of(name), **values) for name, values in changes.items()}
    review = Review({**old.subjects, **changed})
    saved_files.write_json(folder / REVIEW_NAME, "review", review, indent=2)
    return review


def read_groups(path: Path, names: Sequence[str], column: str | None = None) -> dict[str, str]:
    """The group of each named subject that a table, such as BIDS participants.tsv, lists."""
    with parsing(path):
        rows = [row for _, row in read_records(path, ID_COLUMNS) or ()]
    if not rows:
        raise BssError(
            f"{path.name} lists no subjects. It needs a column called participant_id or subject, "
            "and a column of groups."
        )
    headers = [header for header in max(rows, key=len) if header]
    id_column = next(header for header in ID_COLUMNS if header in headers)
    column = _group_column(path, [header for header in headers if header != id_column], column)
    groups_by_id: dict[str, set[str]] = {}
    spellings: dict[str, str] = {}  # "Control" and "control" are one group.
    for row in rows:
        group = spellings.setdefault(row.get(column, "").casefold(), row.get(column, ""))
        groups_by_id.setdefault(_normalised_id(row.get(id_column, "")), set()).add(
            "" if group.lower() in ("n/a", "#n/a") else group
        )
    groups: dict[str, str] = {}
    for name in names:
        # The row for "sub-01" also applies to the subject "sub-01_dce", but not to "sub-011".
        ids = [key for key in groups_by_id if key.strip() and key in _normalised_id(name)]
        longest = max(map(len, ids), default=0)
        matches = {group for key in ids if len(key) == longest for group in groups_by_id[key]}
        if len(matches) > 1:
            raise BssError(f"{path.name} puts {name} in several groups. Keep one row for it.")
        groups |= {name: matches.pop()} if matches else {}
    if not groups:
        raise BssError(
            f"No {id_column} in {path.name} matches the study's subjects, which are "
            f"{truncated_list(names)}."
        )
    return groups


def _group_column(path: Path, columns: list[str], chosen: str | None) -> str:
    wanted = header_key(chosen or GROUP_COLUMN)
    if wanted in columns:
        return wanted
    if not columns:
        raise BssError(f"{path.name} has no column of groups. Add one called {GROUP_COLUMN}.")
    if len(columns) > 1 or chosen:
        raise GroupColumnNeeded(path, columns)
    return columns[0]


def _normalised_id(name: str) -> str:
    """The name's words, each between spaces, and without leading zeros, which spreadsheets drop."""
    words = re.findall(r"[^\W_]+", name.casefold())
    return f" {' '.join(word.lstrip('0') or '0' for word in words)} "
