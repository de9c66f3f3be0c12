"""The reader and writer of each file format."""
