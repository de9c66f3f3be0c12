"""The geometry of a simplex around samples that have no noise."""
