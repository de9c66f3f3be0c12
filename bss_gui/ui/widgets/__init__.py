"""Reusable widgets and helpers that do not depend on the open document."""
