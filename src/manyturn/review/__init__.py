"""What people say of conversations and of made cases. It never changes a run's scores."""
