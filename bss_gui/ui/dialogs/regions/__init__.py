"""The dialogs that create regions and set the voxel size by which they are measured."""
