"""The Batch dialog."""
