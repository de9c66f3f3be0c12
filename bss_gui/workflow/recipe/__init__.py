"""Runs written down, to be repeated or applied to other data."""
