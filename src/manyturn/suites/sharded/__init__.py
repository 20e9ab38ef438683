"""Lost in Conversation (Laban et al., 2025): one task, told whole or a shard at a time."""
