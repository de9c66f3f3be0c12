"""Fitting one set of signatures to several subjects."""
