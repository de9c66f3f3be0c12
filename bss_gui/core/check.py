"""What a result says about how far it can be trusted."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal


def source_name(index: int) -> str:
    """What a source is called until the user names it."""
    return f"Source {index + 1}"


@dataclass(frozen=True)
class Check:
    """One plain sentence on how far to trust a result, with what to try next."""

    topic: str
    level: Literal["good", "note", "warning"]
    finding: str
    advice: str = ""
    sources: tuple[int, ...] = ()  # Those that it is about. The text calls each by `source_name`.
    remedy: Mapping[str, Any] = field(default_factory=dict)  # Settings that follow the advice.

    def with_names(self, names: Sequence[str]) -> "Check":
        """The text with each of its sources under the name at its index."""
        new = {source_name(i): names[i] for i in self.sources if i < len(names)}
        if not new:
            return self
        mention = re.compile(rf"\b(?:{'|'.join(new)})\b")
        finding, advice = (mention.sub(lambda m: new[m[0]], t) for t in (self.finding, self.advice))
        return replace(self, finding=finding, advice=advice)

    def reordered(self, order: Sequence[int]) -> "Check":
        """The same check, for a result whose source i was source `order[i]`."""
        places = [list(order).index(old) for old in range(len(order))]
        renamed = self.with_names([source_name(place) for place in places])
        return replace(renamed, sources=tuple(places[old] for old in self.sources))
