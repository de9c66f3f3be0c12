"""Builds datasets from plain arrays, whose files do not say what the axes mean."""
