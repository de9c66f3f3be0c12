"""Mixing known sources, so that a separation can be scored against the truth."""
