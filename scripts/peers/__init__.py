"""Other trainers and methods, which the benchmarks compare with fw2v."""
