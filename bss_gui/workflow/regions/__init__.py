"""Regions: making, changing and exporting them."""
