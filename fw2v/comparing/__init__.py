"""Which words changed between two corpora, and which neighbours survive resampling."""
