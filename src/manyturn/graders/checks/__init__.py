"""What a check is, and the registry of the checks that have names."""
