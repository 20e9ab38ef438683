"""Tools with state: what a user writes, one conversation's use of it, and the state as data."""
