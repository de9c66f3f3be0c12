"""What the channels are, decided in one way for every format from what the readers record."""
