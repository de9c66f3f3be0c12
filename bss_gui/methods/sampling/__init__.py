"""Choosing and screening the samples that a model is fitted to."""
