"""How many sources the samples hold, and how far to trust a fit."""
