"""The Mix your own dialog."""
