"""Estimating the number of sources, and checking how far a fit can be trusted."""
