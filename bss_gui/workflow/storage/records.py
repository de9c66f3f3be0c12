"""Converting dataclasses to plain JSON records and back, according to their type annotations.

The keys of a record are the names of the fields, apart from those in `SAVED_KEYS`.
Reading is strict: a value of the wrong type, an unknown key or a missing key without a
default raises TypeError, ValueError or LookupError, which `saved_files.reading` reports as damage.
"""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import is_dataclass
from enum import StrEnum
from functools import cache, partial
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Union, get_args, get_origin

import numpy as np

from bss_gui.core.model import Model
from bss_gui.workflow.storage.validation import validated

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")
PutArray = Callable[[np.ndarray], dict[str, Any]]
GetArray = Callable[[dict[str, Any]], np.ndarray]

TAG_KEY = "kind"  # The key that says which member of a tagged union a record is.

# The fields whose key in saved files differs from their name, as {class: {field: key}}. An entry
# here lets a field be renamed in the code without a new file format.
SAVED_KEYS: dict[str, dict[str, str]] = {
    "Candidate": {
        "description": "account",
        "is_rejected": "ruled_out",
        "rejection_reason": "remark",
    },
    "Display": {"sample_range": "stretch"},
    "FigureLayout": {"background": "ground", "sample_range": "stretch"},
    "Fit": {"description": "account", "known_sources": "held"},
    "Kernel": {"parameter": "shape"},
    "KernelComponents": {"autocorrelations": "structure", "selected": "picked"},
    "KernelModel": {"lookup_tables": "curves"},
    "LargeParts": {"min_voxels": "least_voxels"},
    "MeasureRequest": {
        "aif_origin": "artery",
        "aif_curve": "artery_curve",
        "aif_region_name": "artery_name",
        "aif_source": "artery_source",
        "aif_voxels": "artery_voxels",
    },
    "MeasureSetup": {"aif": "input_function", "aif_voxels": "artery_voxels"},
    "Motion": {"residual_ratio": "misfit_left"},
    "NonNegativeModel": {"saturation_level": "ceiling"},
    "Outcome": {"input_hash": "stamp", "region_hash": "region_stamp", "fraction_done": "share"},
    "Overview": {"input_paths": "routes"},
    "Profile": {"unexplained_fraction": "scatter"},
    "SavedSources": {"known_sources": "held"},
    "SavedOrigin": {"is_truncated": "cut_short", "skipped_components": "set_aside"},
}

Conversions = Mapping[type, Callable[[Any], Any]]

# The converter is built once, so the functions of the current call reach it this way.
_conversions: ContextVar[Conversions] = ContextVar("conversions")


def to_record(value: Any, put: PutArray, custom: Conversions | None = None) -> Any:
    """Convert a dataclass instance to JSON values. One with a `tag` gives a tagged record.

    Args:
        value: The instance.
        put: Stores an array and returns its record.
        custom: Functions that return the record for certain dataclasses, at any depth. A project
            uses these to store shared objects once.
    """
    token = _conversions.set({np.ndarray: put, **(custom or {})})
    try:
        return _write_tagged(value) if hasattr(value, "tag") else _converter().unstructure(value)
    finally:
        _conversions.reset(token)


def from_record(record: Any, cls: type[T], get: GetArray, custom: Conversions | None = None) -> T:
    """Build an instance of `cls`. `get` and `custom` reverse the arguments of `to_record`."""
    from cattrs import ForbiddenExtraKeysError

    token = _conversions.set({np.ndarray: get, **(custom or {})})
    try:
        return _converter().structure(record, cls)
    except ForbiddenExtraKeysError as error:
        raise ValueError(str(error)) from error
    finally:
        _conversions.reset(token)


def tagged_classes(annotation: Any) -> dict[str, type]:
    """The classes that an annotation allows, by their tags. It is empty for any other type."""
    if annotation is Model:
        from bss_gui.methods.models.affine import AffineModel
        from bss_gui.methods.models.kernel import KernelModel
        from bss_gui.methods.models.non_negative import NonNegativeModel
        from bss_gui.methods.tissues.model import TissueModel

        annotation = AffineModel | KernelModel | NonNegativeModel | TissueModel
    elif annotation == "Step":  # Region steps can be nested, which takes a forward reference.
        from bss_gui.workflow.regions.steps import Step

        annotation = Step
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else ()
    return {m.tag: m for m in members} if all(hasattr(m, "tag") for m in members) else {}


@cache
def _converter() -> "Converter":
    # cattrs is imported on first use, to keep it out of the program's start-up time.
    from cattrs import Converter
    from cattrs.strategies import configure_union_passthrough

    converter = Converter(
        forbid_extra_keys=True,
        detailed_validation=False,
        unstruct_collection_overrides={tuple: list},
    )
    configure_union_passthrough(Union[str, int, float, bool, NoneType], converter)  # noqa: UP007
    for kind in (str, int, bool):
        converter.register_structure_hook(kind, _expect)
    converter.register_structure_hook(StrEnum, lambda saved, kind: kind(saved))
    converter.register_structure_hook(
        float, lambda saved, _: float(saved) if type(saved) is int else _expect(saved, float)
    )
    for scalar in (int, float, bool):  # This turns NumPy's scalars into Python's.
        converter.register_unstructure_hook(scalar, scalar)
    converter.register_unstructure_hook(np.generic, lambda value: value.item())
    converter.register_unstructure_hook(
        np.ndarray, lambda array: _conversions.get()[np.ndarray](array)
    )
    converter.register_structure_hook(
        np.ndarray, lambda saved, _: _conversions.get()[np.ndarray](_expect(saved, dict))
    )
    converter.register_structure_hook_func(lambda kind: get_origin(kind) is tuple, _read_tuple)
    converter.register_structure_hook_func(lambda kind: get_origin(kind) is Literal, _read_literal)
    converter.register_unstructure_hook_factory(is_dataclass, _dataclass_writer)
    converter.register_structure_hook_factory(is_dataclass, _dataclass_reader)
    converter.register_unstructure_hook_func(_is_tagged, _write_tagged)
    converter.register_structure_hook_func(_is_tagged, _read_tagged)
    converter.register_unstructure_hook_func(lambda kind: kind is Any, _write_untyped)
    return converter


def _expect(saved: Any, kind: type) -> Any:
    if type(saved) is not kind:
        raise TypeError(f"expected {kind.__name__}, found {type(saved).__name__}")
    return saved


def _read_literal(saved: Any, annotation: Any) -> Any:
    if saved not in get_args(annotation):
        raise ValueError(f"{saved!r} is not one of {get_args(annotation)}")
    return saved


def _read_tuple(saved: Any, annotation: Any) -> tuple[Any, ...]:
    """Unlike the reader in cattrs, this one does not accept a string as a sequence."""
    items, kinds = _expect(saved, list), get_args(annotation)
    if kinds[-1] is Ellipsis:
        kinds = kinds[:1] * len(items)
    return tuple(_converter().structure(*pair) for pair in zip(items, kinds, strict=True))


def _key_overrides(cls: type) -> dict[str, Any]:
    from cattrs import override

    return {name: override(rename=key) for name, key in SAVED_KEYS.get(cls.__name__, {}).items()}


def _dataclass_writer(cls: type) -> Callable[[Any], Any]:
    from cattrs.gen import make_dict_unstructure_fn

    # Generating the function is put off, since a class with a custom conversion never needs it.
    generated = cache(partial(make_dict_unstructure_fn, cls, _converter(), **_key_overrides(cls)))
    return lambda value: (_conversions.get().get(cls) or generated())(value)


def _dataclass_reader(cls: type) -> Callable[[Any, type], Any]:
    from cattrs.gen import make_dict_structure_fn

    generated = cache(partial(make_dict_structure_fn, cls, _converter(), **_key_overrides(cls)))

    def read(saved: Any, _: type) -> Any:
        if custom := _conversions.get().get(cls):
            return custom(saved)
        return validated(generated()(_expect(saved, dict), cls))

    return read


def _is_tagged(annotation: Any) -> bool:
    return bool(tagged_classes(annotation))


def _write_tagged(value: Any) -> dict[str, Any]:
    return {TAG_KEY: value.tag} | _converter().unstructure(value)


def _read_tagged(saved: Any, annotation: Any) -> Any:
    untagged = dict(_expect(saved, dict))
    cls = tagged_classes(annotation)[untagged.pop(TAG_KEY)]
    return _converter().structure(untagged, cls)


def _write_untyped(value: Any) -> Any:
    """Values annotated as Any, such as settings, are saved as plain JSON and checked when used."""
    if isinstance(value, Mapping):
        return {name: _write_untyped(item) for name, item in value.items()}
    if isinstance(value, tuple | list | np.ndarray):
        return [_write_untyped(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
