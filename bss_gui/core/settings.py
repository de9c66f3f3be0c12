"""Declarations of settings, from which the forms, flags and recipe fields are generated.

A group of settings is a frozen dataclass whose fields are made with `setting`. A field contains a
bool, int, float or str, or a tuple of one of those. If None is allowed it means "automatic", unless
the declaration gives it another label.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from numbers import Real
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from bss_gui.core.errors import BssError

Group = TypeVar("Group")
# "intensities" are images, and signals such as spectra that are separated into abundances.
DataKind = Literal["images", "recordings", "intensities"]


def setting(
    default: Any,
    label: str,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    choices: Mapping[str, str] | None = None,
    flag: str | None = None,
    only_for: DataKind | None = None,
    unset: str = "Automatic",
) -> Any:
    """Declare a field.

    `low` and `high` are inclusive limits, and `choices` maps each allowed value to its label.
    `flag` replaces the command-line flag that is derived from the field's name. `only_for` keeps
    the setting out of the form for other kinds of data, and `unset` is the label of None.
    """
    details = {"label": label, "help": help, "low": low, "high": high, "choices": choices}
    details |= {"flag": flag, "only_for": only_for, "unset": unset}
    return field(default=default, metadata=details)


@dataclass(frozen=True)
class Setting:
    """One declared setting. `kind` is the type of a value, and `many` means a tuple of them."""

    name: str
    default: Any
    kind: type
    many: bool
    optional: bool
    label: str
    help: str
    low: float | None
    high: float | None
    choices: Mapping[str, str] | None
    flag: str
    only_for: DataKind | None
    unset: str

    def applies(self, is_signal: bool, gives_abundances: bool) -> bool:
        """Whether the setting is relevant to this kind of data and method."""
        if self.only_for == "intensities":
            return gives_abundances or not is_signal
        return self.only_for != ("images" if is_signal else "recordings")

    def checked(self, value: Any) -> Any:
        """Convert the value to its declared type, or raise a `BssError` saying what is allowed."""
        if value is None and self.optional:
            return None
        if not self.many:
            return self._checked_item(value)
        is_list = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(map(self._checked_item, value if is_list else [value]))

    def parsed(self, text: str) -> Any:
        """Parse text that a user typed. Items of a list are separated by commas or spaces."""
        if self.optional and text.strip().lower() in ("", "auto", self.unset.lower()):
            return None
        if self.kind is str:
            words = [word.strip() for word in text.split(",") if word.strip()]
            return self.checked(words if self.many else text)
        try:
            numbers = [float(word) for word in text.replace(",", " ").split()]
        except ValueError:
            raise self._invalid_value_error(text) from None
        return self.checked(numbers[0] if len(numbers) == 1 else numbers)

    def shown(self, value: Any) -> str:
        """Format the value for display."""
        if value is None:
            return self.unset.lower()
        if self.kind is bool:
            return "yes" if value else "no"
        items = value if self.many else [value]
        labels = self.choices or {}
        words = [f"{item:.10g}" if self.kind is float else labels.get(item, item) for item in items]
        return ", ".join(map(str, words)) or "none"

    def _checked_item(self, value: Any) -> Any:
        if self.kind is str:
            allowed = isinstance(value, str) and (not self.choices or value in self.choices)
        elif self.kind is bool:
            allowed = value in (True, False)
        else:
            allowed = isinstance(value, Real) and self._allows_number(float(value))
        if not allowed:
            raise self._invalid_value_error(value)
        return self.kind(value)

    def _allows_number(self, number: float) -> bool:
        return (
            math.isfinite(number)
            and (self.kind is float or number.is_integer())
            and (self.low is None or number >= self.low)
            and (self.high is None or number <= self.high)
        )

    def _invalid_value_error(self, value: Any) -> BssError:
        kinds = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
        expected = f"one of {', '.join(self.choices)}" if self.choices else kinds[self.kind]
        if self.low is not None:
            expected += f" from {self.low:.10g}"
        if self.high is not None:
            expected += f" up to {self.high:.10g}"
        return BssError(f"{self.label} ({self.name}) must be {expected}, not {value!r}.")


@cache
def declared(group: type) -> tuple[Setting, ...]:
    """The settings of a group, in the order of their declaration."""
    hints = get_type_hints(group)
    settings = []
    for item in fields(group):
        kind = hints[item.name]
        optional = isinstance(kind, UnionType)
        if optional:
            (kind,) = set(get_args(kind)) - {NoneType}
        many = get_origin(kind) is tuple
        details = {**item.metadata}
        details["flag"] = details["flag"] or f"--{item.name.replace('_', '-')}"
        kind = get_args(kind)[0] if many else kind
        settings.append(Setting(item.name, item.default, kind, many, optional, **details))
    return tuple(settings)


def build(group: type[Group], values: Mapping[str, Any]) -> Group:
    """Create the group from its own entries in `values`, validated, and defaults for the rest."""
    declaration: type = group
    given = [item for item in declared(declaration) if item.name in values]
    return group(**{item.name: item.checked(values[item.name]) for item in given})


def refuse_unknown(values: Iterable[str], groups: Iterable[type]) -> None:
    """Raise an error for an unknown name, so that a misspelt setting is not silently ignored."""
    known_names = [item.name for group in groups for item in declared(group)]
    if unknown := sorted(set(values) - set(known_names)):
        raise BssError(
            f"There is no setting {unknown[0]!r} here. The settings are: {', '.join(known_names)}."
        )
