"""The classes of fitted model, each of which maps mixtures to sources."""
