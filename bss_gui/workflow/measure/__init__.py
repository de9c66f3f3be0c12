"""Applying signal models to prepared data, and the maps, numbers and tables that result."""
