"""Generators of the manual's tables and figures."""
