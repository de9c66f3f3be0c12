"""The maps from mixtures to sources. Any method may return any kind."""
