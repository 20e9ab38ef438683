"""Human review of conversations and of generated cases. It never changes a run's scores."""
