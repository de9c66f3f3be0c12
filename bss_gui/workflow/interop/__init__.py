"""What scripts need beyond the analyses: arrays, nibabel and MNE objects, help and notebooks."""
