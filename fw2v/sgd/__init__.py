"""The parts of word2vec's gradient step. They see only arrays, and run without the GIL."""
