"""Reads chat logs, in the formats that people have. `reader.LogReader` is the way in."""
