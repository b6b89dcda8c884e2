"""The counterpart of `gensim.test`, which the examples of its manual import."""
