"""Signals in CSV, TSV and aligned text."""
