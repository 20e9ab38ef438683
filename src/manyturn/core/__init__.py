"""The nouns that every other layer shares, and the errors."""
