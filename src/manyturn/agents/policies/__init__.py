"""What an agent shows its model of the history."""
