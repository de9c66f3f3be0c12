"""Plots over the channels."""
