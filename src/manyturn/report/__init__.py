"""A stored run as figures, and those figures as text."""
