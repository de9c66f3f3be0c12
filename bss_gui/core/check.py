"""Quality checks: findings about how far a result can be trusted."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Level = Literal["good", "note", "warning"]


def source_name(index: int) -> str:
    """The default name of the source at this index, used until the user renames it."""
    return f"Source {index + 1}"


@dataclass(frozen=True)
class Check:
    """One finding about a result, with advice on what to try next."""

    topic: str  # A short heading, such as "Residual".
    level: Level
    finding: str
    advice: str = ""
    # The sources concerned. The text refers to each by its `source_name`.
    sources: tuple[int, ...] = ()
    remedy: Mapping[str, Any] = field(default_factory=dict)  # Settings that carry out the advice.

    def with_names(self, names: Sequence[str]) -> "Check":
        """The same check, with the default source names in its text replaced by `names`."""
        new = {source_name(i): names[i] for i in self.sources if i < len(names)}
        if not new:
            return self
        mention = re.compile(rf"\b(?:{'|'.join(new)})\b")
        finding, advice = (mention.sub(lambda m: new[m[0]], t) for t in (self.finding, self.advice))
        return replace(self, finding=finding, advice=advice)

    def reordered(self, order: Sequence[int]) -> "Check":
        """The same check after a permutation in which new source i is old source `order[i]`."""
        new_indices = [list(order).index(old) for old in range(len(order))]
        renamed = self.with_names([source_name(new) for new in new_indices])
        return replace(renamed, sources=tuple(new_indices[old] for old in self.sources))
