"""The counterpart of `gensim.scripts`."""
