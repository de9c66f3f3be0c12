"""Quantitative MRI: fits of relaxation, diffusion and perfusion models to signal curves."""
