"""A differential fuzzer for Kinase; see docs/fuzzing.md."""
