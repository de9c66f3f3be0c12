"""The α-space polytope of a non-negative model, ready to be drawn."""
