"""Frozen dataclasses as plain JSON values, and back.

Reading follows the declared type of each field, so a file cannot choose what is built, except
among the models listed here and the fits that the methods return.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from bss_gui.core.fit import Fit, Model
from bss_gui.methods.models.kernel import AffineModel, KernelModel
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.registry import METHODS

MODELS = (NonNegativeModel, AffineModel, KernelModel)

_hints = cache(get_type_hints)


def to_record(value: Any, put_array: Callable[[np.ndarray], dict[str, Any]]) -> Any:
    if isinstance(value, np.ndarray):
        return put_array(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple | list):
        return [to_record(item, put_array) for item in value]
    if isinstance(value, Mapping):
        return {name: to_record(item, put_array) for name, item in value.items()}
    if is_dataclass(value):
        named = {"class": type(value).__name__} if isinstance(value, (*MODELS, Fit)) else {}
        own = {item.name: getattr(value, item.name) for item in fields(value) if item.init}
        return to_record(named | own, put_array)
    return value


def from_record(kind: Any, record: Any, get_array: Callable[[Any], np.ndarray]) -> Any:
    """The value of type `kind`. A record that does not fit raises TypeError or ValueError."""
    origin, options = get_origin(kind), get_args(kind)
    if origin in (UnionType, Union):
        return _one_of(options, record, get_array)
    if origin is tuple:
        items = _expect(list, record)
        kinds = options[:1] * len(items) if options[-1] is ... else options
        return tuple(from_record(*pair, get_array) for pair in zip(kinds, items, strict=True))
    if origin is Mapping:
        return dict(_expect(dict, record))
    if origin is Literal:
        return options[options.index(record)]
    if kind is np.ndarray:
        return get_array(_expect(dict, record))
    if kind is Model or is_dataclass(kind):
        return _instance(kind, dict(_expect(dict, record)), get_array)
    if kind is float and type(record) is int:
        return float(record)
    return _expect(kind, record)


def _one_of(kinds: tuple[Any, ...], record: Any, get_array: Callable[[Any], np.ndarray]) -> Any:
    for kind in kinds[:-1]:
        try:
            return from_record(kind, record, get_array)
        except TypeError:
            continue
    return from_record(kinds[-1], record, get_array)


def _instance(kind: Any, record: dict[str, Any], get_array: Callable[[Any], np.ndarray]) -> Any:
    name = record.pop("class", kind.__name__)
    made = next((option for option in _classes(kind) if option.__name__ == name), None)
    if made is None:
        raise TypeError(f"{name!r} is no {kind.__name__}")
    hints = _hints(made)
    return made(**{key: from_record(hints[key], item, get_array) for key, item in record.items()})


@cache
def _classes(kind: Any) -> tuple[type, ...]:
    if kind is Fit:
        return Fit, *(_hints(method.fitting.fit)["return"] for method in METHODS.values())
    return MODELS if kind is Model else (kind,)


def _expect(kind: type, record: Any) -> Any:
    if type(record) is not kind:
        raise TypeError(f"expected {kind.__name__}, found {type(record).__name__}")
    return record
