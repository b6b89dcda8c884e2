"""Corpora for the demo, the tests and the benchmarks: downloaded, bundled or generated."""
