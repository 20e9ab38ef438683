"""A chatbot behind an HTTP endpoint, described in a small YAML file."""
