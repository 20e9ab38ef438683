"""A run as HTML. The viewer builds on these templates and this style sheet."""
