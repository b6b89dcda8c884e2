"""From a list of edges to a corpus of random walks."""
