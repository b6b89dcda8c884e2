"""Tests of change between two corpora, and of the stability of neighbours."""
