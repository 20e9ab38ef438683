"""Benchmark Self-Evolving (Wang et al., 2025): single questions, and evolved versions of them."""
