"""The arithmetic of questions to vectors, on plain arrays."""
