"""Signatures that the user gave."""

from bss_gui.workflow.signatures import KnownSignature
from bss_gui.workflow.storage.codecs import ARRAY, TEXT, optional, record

KNOWN_SIGNATURE = record(KnownSignature, name=TEXT, curve=optional(ARRAY), voxels=optional(ARRAY))
