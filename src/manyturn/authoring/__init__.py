"""Making new cases, with a helper model as the author."""
