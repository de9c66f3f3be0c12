"""Numbers from maps, curves and regions."""
