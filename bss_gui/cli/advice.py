"""The flags that follow a check's advice."""

from collections.abc import Mapping
from typing import Any

from bss_gui.workflow.settings import every_setting


def flags_for(remedy: Mapping[str, Any]) -> str:
    """Such as "--sources 3 --denoise"."""
    return " ".join(_flag(name, value) for name, value in remedy.items())


def _flag(name: str, value: Any) -> str:
    setting = every_setting().get(name)  # Some keywords, such as the method, are no settings.
    flag = setting.flag if setting else f"--{name.replace('_', '-')}"
    if isinstance(value, bool):
        return flag if value else flag.replace("--", "--no-", 1)
    if value is None:
        return f"without {flag}"
    return f"{flag} {','.join(map(str, value)) if isinstance(value, tuple | list) else value}"
