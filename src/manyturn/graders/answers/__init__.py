"""Typed answers to single questions: what the key is, and what a reply finally commits to."""
