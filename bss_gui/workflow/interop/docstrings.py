"""Adds the declared settings to the help and the signature of `separate`."""

import inspect
import textwrap
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from bss_gui.core.prepared import Preparation
from bss_gui.core.settings import Setting, declared
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.settings import General, all_groups, every_setting

Function = TypeVar("Function", bound=Callable[..., Any])
_WIDTH = 92
_APPLIES_TO = {"images": "Images only.", "recordings": "Recordings only."}


def with_settings_documented(function: Function) -> Function:
    """List every setting in the docstring, and name it in the signature in place of `**settings`.

    Notebooks complete keywords from the signature.
    """
    function.__doc__ = "\n\n".join([inspect.getdoc(function) or "", *_sections()])
    signature = inspect.signature(function)
    named = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    named += [
        inspect.Parameter(item.name, inspect.Parameter.KEYWORD_ONLY, default=item.default)
        for item in every_setting().values()
    ]
    # The docstring describes the types more legibly than their expanded annotations do.
    bare = [parameter.replace(annotation=parameter.empty) for parameter in named]
    function.__signature__ = inspect.Signature(bare)  # type: ignore[attr-defined]
    return function


def _sections() -> Iterator[str]:
    titles = {General: "Settings of all methods", Preparation: "Settings of the preparation"}
    for group in all_groups():
        owners = [repr(name) for name, method in METHODS.items() if method.settings is group]
        title = titles.get(group) or f"Settings of the method {' or '.join(owners)}"
        if entries := list(map(_entry, declared(group))):
            yield "\n".join([f"{title}:", *entries])


def _entry(item: Setting) -> str:
    """The keyword with its type, range and default, then its label, which has the unit."""
    kind = " | ".join(map(repr, item.choices)) if item.choices else item.kind.__name__
    kind = f"list of {kind}" if item.many else kind
    kind += "" if item.low is None else f" from {item.low:.10g}"
    kind += "" if item.high is None else f" up to {item.high:.10g}"
    default = repr(item.default) + (f" ({item.unset.lower()})" if item.default is None else "")
    text = f"{item.label}. {item.help} {_APPLIES_TO.get(item.only_for or '', '')}"
    heading = textwrap.wrap(f"{item.name}: {kind}, default {default}", _WIDTH)
    body = textwrap.indent(textwrap.fill(text, _WIDTH - 4), " " * 4)
    return textwrap.indent("\n".join([*heading, body]), " " * 4)
