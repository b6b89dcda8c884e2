"""Scores for trained vectors: analogies, word similarity and the hit rate."""
