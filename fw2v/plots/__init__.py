"""Figures: maps of words, and the weights of a window."""
