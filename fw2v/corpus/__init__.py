"""The vocabulary of a corpus, its phrases and its order."""
