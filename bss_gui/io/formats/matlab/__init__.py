"""MATLAB files, and the EEGLAB format that is built on them."""
