"""File formats. Each gives and takes plain words, arrays and rows."""
