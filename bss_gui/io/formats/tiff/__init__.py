"""TIFF, with the metadata of ImageJ and OME."""
