"""Graders for single questions: the typed answer key, and the answer that a reply commits to."""
