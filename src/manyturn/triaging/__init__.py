"""Triage: which of a run's conversations went wrong, and in what way."""
