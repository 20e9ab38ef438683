"""Plays jobs: every outside effect is recorded once, and replayed for everything after."""
