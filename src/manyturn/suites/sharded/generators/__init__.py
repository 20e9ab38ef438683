"""Seeded cases whose answers are right by construction, and that need every shard."""
