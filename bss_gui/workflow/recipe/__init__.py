"""Recipes, which are saved plans: recording them, and applying them to other data."""
