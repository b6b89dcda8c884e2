"""Trained vectors, and the queries on them."""
