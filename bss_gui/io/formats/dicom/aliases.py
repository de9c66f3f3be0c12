"""Names for series that hold from one subject to the next, as series numbers do not.

An alias is a hash of the description, which may name people, and the series' place among those
that share it: `3f9a0c1d2e4b5a69:2/3` is the second of exactly three.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping


def aliases_of(descriptions: Mapping[str, str]) -> dict[str, str]:
    """The alias for each series number. A series without a description has only its number."""
    alike = defaultdict(list)
    for key, description in descriptions.items():
        alike[description.casefold()].append(key)
    aliases = {key: key for key in alike.pop("", [])}
    for description, keys in alike.items():
        digest = hashlib.sha256(description.encode()).hexdigest()[:16]
        aliases |= {key: f"{digest}:{place}/{len(keys)}" for place, key in enumerate(keys, 1)}
    return aliases


def descriptions_in(aliases: Iterable[str]) -> set[str]:
    """The hashed descriptions. Plain numbers have none."""
    return {alias.partition(":")[0] for alias in aliases if ":" in alias}
