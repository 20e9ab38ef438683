"""Providers, the embedded engine, retries, limits and prices."""
