"""Regions of interest: creating, editing, measuring and exporting them."""
