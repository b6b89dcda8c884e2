"""The GloVe model."""
