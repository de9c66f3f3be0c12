"""Batches: running one plan on many datasets, and summarising them as a study."""
