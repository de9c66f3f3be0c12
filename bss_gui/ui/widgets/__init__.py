"""Parts that know nothing of the open document."""
