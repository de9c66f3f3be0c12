"""Model selection for CAMNS, NMF and ICA: which algorithm, and how many sources."""
