"""One module for each signal model. A new model is added to the list in `catalogue`."""
