"""MAT files."""
