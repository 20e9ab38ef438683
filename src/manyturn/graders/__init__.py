"""From a reply to a verdict, shared by all suites."""
