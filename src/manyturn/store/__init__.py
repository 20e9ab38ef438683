"""A run on disk: one SQLite file, its schema and its queries."""
