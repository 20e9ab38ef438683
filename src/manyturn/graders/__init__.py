"""Graders, which turn a reply into a verdict. All suites share them."""
