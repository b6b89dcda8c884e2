"""Checks that are too slow for the test suite, or need tools that it does without."""
