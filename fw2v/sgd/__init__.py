"""The parts of word2vec's kernels. They see only arrays, and run without the GIL."""
