"""Every key of the saved format.

A key that has been released keeps its name and meaning. Anything else needs a new format version
and a step in `migrations`.
"""
