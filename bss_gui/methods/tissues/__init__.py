"""Soft tissue classification of aligned, bias-corrected images. See docs/tissues.md."""
