"""Scores for trained vectors: analogies, word similarity, the hit rate and link prediction."""
