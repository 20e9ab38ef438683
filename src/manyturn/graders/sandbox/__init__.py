"""Runs Python that a model wrote, in a sandbox."""
