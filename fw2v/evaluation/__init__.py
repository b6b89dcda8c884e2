"""What is done with finished vectors: scores, classes and figures."""
