"""One module or folder for each file format, its reader beside its writer."""
