"""The pieces that the saved format is written in.

A codec turns a value into plain JSON and back. Reading builds only what the schema names, and a
record that does not fit raises TypeError, ValueError or LookupError.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

Arrays = Callable[[Any], Any]
"""Stores an array and returns its record or, when reading, does the reverse."""


@dataclass(frozen=True)
class Codec:
    write: Callable[[Any, Arrays], Any]
    read: Callable[[Any, Arrays], Any]
    attribute: str | None = None

    def held_in(self, attribute: str) -> "Codec":
        """For a key of a `record` whose attribute has another name. Keys are never renamed."""
        return replace(self, attribute=attribute)


def _expect(kind: type, saved: Any) -> Any:
    if type(saved) is not kind:
        raise TypeError(f"expected {kind.__name__}, found {type(saved).__name__}")
    return saved


def _plain(kind: type) -> Codec:
    return Codec(lambda value, _: kind(value), lambda saved, _: _expect(kind, saved))


def _as_json(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, Mapping):
        return {name: _as_json(item, arrays) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [_as_json(item, arrays) for item in value]
    return value.item() if isinstance(value, np.generic) else value


TEXT, WHOLE, FLAG = _plain(str), _plain(int), _plain(bool)
NUMBER = Codec(
    lambda value, _: float(value),
    lambda saved, _: float(saved) if type(saved) is int else _expect(float, saved),
)
ARRAY = Codec(lambda value, put: put(value), lambda saved, get: get(_expect(dict, saved)))
# Plain values by name, such as settings, whose names are public and whose reader checks them.
KEYWORDS = Codec(_as_json, lambda saved, _: dict(_expect(dict, saved)))


def one_of(*words: str) -> Codec:
    return Codec(TEXT.write, lambda saved, _: words[words.index(saved)])


def optional(codec: Codec) -> Codec:
    return Codec(
        lambda value, put: None if value is None else codec.write(value, put),
        lambda saved, get: None if saved is None else codec.read(saved, get),
    )


def listed(codec: Codec) -> Codec:
    """A tuple."""
    return Codec(
        lambda values, put: [codec.write(value, put) for value in values],
        lambda saved, get: tuple(codec.read(item, get) for item in _expect(list, saved)),
    )


def named(codec: Codec) -> Codec:
    """A dictionary with text for keys."""
    return Codec(
        lambda values, put: {name: codec.write(value, put) for name, value in values.items()},
        lambda saved, get: {name: codec.read(v, get) for name, v in _expect(dict, saved).items()},
    )


def record(make: Callable[..., Any], /, **keys: Codec) -> Codec:
    """An object with these keys. One that a file lacks takes the default of `make`."""

    def write(value: Any, put: Arrays) -> dict[str, Any]:
        return {k: c.write(getattr(value, c.attribute or k), put) for k, c in keys.items()}

    def read(saved: Any, get: Arrays) -> Any:
        items = _expect(dict, saved).items()
        return make(**{keys[k].attribute or k: keys[k].read(item, get) for k, item in items})

    return Codec(write, read)


def tagged(kinds: Mapping[str, Codec]) -> Codec:
    """One of several records, told apart by the value's `tag`, which is saved as "kind"."""

    def read(saved: Any, get: Arrays) -> Any:
        rest = dict(_expect(dict, saved))
        return kinds[rest.pop("kind")].read(rest, get)

    return Codec(lambda value, put: {"kind": value.tag} | kinds[value.tag].write(value, put), read)
