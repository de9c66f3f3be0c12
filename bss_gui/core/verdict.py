"""The verdict on a separation: one summary of its checks, which every interface displays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from bss_gui.core.check import Check, source_name
from bss_gui.core.formatting import ranges_text, truncated_list

State = Literal["reliable", "partly reliable", "unreliable"]

# Warnings from the steps after a separation are stored with its checks, but a figure or a region
# that could not be made says nothing about the sources. Every other topic counts.
LATER_STEPS = frozenset({"Cleaning", "Figure", "Measurement", "Regions"})
MAX_NAMED = 4  # A summary names at most this many sources, so that it fits on one line.


@dataclass(frozen=True)
class Verdict:
    """How far the sources of a result can be trusted.

    A source is unreliable if a warning names it, or if a warning concerns the whole result.

    Attributes:
        names: The name of each source.
        reasons: For each source, the topics of the warnings about it. Empty if it is reliable.
    """

    names: tuple[str, ...]
    reasons: tuple[tuple[str, ...], ...]

    @classmethod
    def from_checks(cls, checks: Iterable[Check], names: Sequence[str]) -> "Verdict":
        warnings = [c for c in checks if c.level == "warning" and c.topic not in LATER_STEPS]
        reasons = (
            _unique(check.topic for check in warnings if not check.sources or i in check.sources)
            for i in range(len(names))
        )
        return cls(tuple(names), tuple(reasons))

    @property
    def state(self) -> State:
        if not any(self.reasons):
            return "reliable"
        return "unreliable" if all(self.reasons) else "partly reliable"

    @property
    def reliable_sources(self) -> tuple[str, ...]:
        return tuple(name for name, why in zip(self.names, self.reasons, strict=True) if not why)

    @property
    def unreliable_sources(self) -> tuple[str, ...]:
        return tuple(name for name, why in zip(self.names, self.reasons, strict=True) if why)

    @property
    def topics(self) -> tuple[str, ...]:
        """The topics of all the warnings that the verdict rests on."""
        return _unique(topic for why in self.reasons for topic in why)

    @property
    def summary(self) -> str:
        """The state and the sources concerned, such as "partly reliable: Fat is unreliable"."""
        if self.state != "partly reliable":
            return self.state
        good, bad = self.reliable_sources, self.unreliable_sources
        if len(bad) > max(len(good), MAX_NAMED):
            return f"{self.state}: only {_subject_and_verb(good)} reliable"
        return f"{self.state}: {_subject_and_verb(bad)} unreliable"

    def __str__(self) -> str:
        """The summary with its reasons, such as "unreliable (motion, residual)"."""
        return _with_reasons(self.summary, self.topics)

    @property
    def headline(self) -> str:
        """The summary as the start of a sentence."""
        return self.summary[0].upper() + self.summary[1:]

    def state_of(self, index: int) -> State:
        return "unreliable" if self.reasons[index] else "reliable"

    def of_source(self, index: int) -> str:
        """One source's verdict, such as "reliable" or "unreliable (reproducibility)"."""
        return _with_reasons(self.state_of(index), self.reasons[index])

    def marked(self, index: int, title: str, *, brief: bool = False) -> str:
        """The title of a source's map or trace, with a mark if the source is unreliable."""
        if not self.reasons[index]:
            return title
        # The warning sign comes first so that it survives when a narrow title is elided.
        return f"▲ {title}" if brief else f"▲ {title} (unreliable)"


def _unique(topics: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(topics))


def _subject_and_verb(names: Sequence[str]) -> str:
    """Such as "Fat, Water are" or, if the names are the default ones, "Sources 1, 4–6 are"."""
    if len(names) == 1:
        return f"{names[0]} is"
    numbers = [int(word) for name in names if (word := name.rpartition(" ")[2]).isdecimal()]
    if [source_name(number - 1) for number in numbers] == list(names):
        return f"Sources {ranges_text(numbers)} are"
    return f"{truncated_list(names, MAX_NAMED)} are"


def _with_reasons(text: str, topics: Sequence[str]) -> str:
    return f"{text} ({', '.join(topics).lower()})" if topics else text
