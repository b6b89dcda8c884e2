"""Benchmarks, the reproduction of the paper's tables, and the helpers that they share."""
