"""The check protocol, and the registry of named checks."""
