"""Fuzzing of the readers of model files.

`formats/` has a module for each format, with two functions:

- `samples(folder)` writes sound files into `folder`, and returns their paths.
- `changed(sample, random, folder)` writes a changed copy of one into the empty `folder`, and
  returns its path. Every choice comes from `random`, so that a seed names a file.

A module may add `more_uses(sample, path)`, which returns functions to call besides those of
`uses.py`, whether or not the file opens.
"""
