"""Infers the names, order and axis of the channels, by the same rules for every format."""
