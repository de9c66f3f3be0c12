"""Which files make one data set, and in what order."""
