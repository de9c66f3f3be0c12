"""Choosing and screening the samples that a fit looks at."""
