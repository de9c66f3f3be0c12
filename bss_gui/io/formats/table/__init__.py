"""Signals in CSV, TSV, space-aligned text and spreadsheets."""
