"""The registry, and one package for each suite."""
