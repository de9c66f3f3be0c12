"""The Measure dialog."""
