"""Fast word vectors whose skip-gram weights each pair by a Gaussian of its distance."""

__version__ = "0.1.0"
