"""Benchmark Self-Evolving's way to make new questions from old ones, with more checks."""
