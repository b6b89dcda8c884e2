"""Predicting words from a context, and recommending items."""
