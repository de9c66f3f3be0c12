"""Tissue classes: a mixture model of the channels, with neighbours that vote."""
