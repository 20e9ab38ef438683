"""The `recall` suite: a long history is stored once, and many questions are asked about it."""
