"""Plots of curves that have one value for each channel, such as signatures and voxel fits."""
