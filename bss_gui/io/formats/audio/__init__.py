"""WAV, FLAC and Ogg."""
