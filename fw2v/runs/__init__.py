"""One training run, from files to files."""
