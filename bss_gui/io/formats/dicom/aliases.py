"""Identifiers for DICOM series that stay the same between subjects, unlike series numbers.

An alias has two parts: the series description, hashed because it may name people, and the rank of
the series by series number among those with that description. `3f9a0c1d2e4b5a69:2/3` is the second
of exactly three.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping


def aliases_of(descriptions: Mapping[str, str]) -> dict[str, str]:
    """Map each series number to its alias, given the descriptions in order of series number.

    A series without a description keeps its number.
    """
    numbers_by_description = defaultdict(list)
    for number, description in descriptions.items():
        numbers_by_description[description.casefold()].append(number)
    aliases = {number: number for number in numbers_by_description.pop("", [])}
    for description, numbers in numbers_by_description.items():
        digest = hashlib.sha256(description.encode()).hexdigest()[:16]
        aliases |= {
            number: f"{digest}:{rank}/{len(numbers)}" for rank, number in enumerate(numbers, 1)
        }
    return aliases


def description_hashes(aliases: Iterable[str]) -> set[str]:
    """The hashes of the descriptions in these aliases. Plain series numbers are ignored."""
    return {alias.partition(":")[0] for alias in aliases if ":" in alias}
