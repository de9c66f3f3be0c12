"""Identifiers for DICOM series that stay the same between subjects, unlike series numbers.

An alias is a hash of the series description, which is hashed because it may name people, and the
position of the series among those with that description. `3f9a0c1d2e4b5a69:2/3` is the second of
exactly three.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping


def aliases_of(descriptions: Mapping[str, str]) -> dict[str, str]:
    """Map each series number to its alias. A series without a description keeps its number."""
    keys_by_description = defaultdict(list)
    for key, description in descriptions.items():
        keys_by_description[description.casefold()].append(key)
    aliases = {key: key for key in keys_by_description.pop("", [])}
    for description, keys in keys_by_description.items():
        digest = hashlib.sha256(description.encode()).hexdigest()[:16]
        aliases |= {key: f"{digest}:{position}/{len(keys)}" for position, key in enumerate(keys, 1)}
    return aliases


def description_hashes(aliases: Iterable[str]) -> set[str]:
    """The hashes of the descriptions in these aliases. Plain series numbers are ignored."""
    return {alias.partition(":")[0] for alias in aliases if ":" in alias}
