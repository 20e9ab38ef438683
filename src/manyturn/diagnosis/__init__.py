"""Why a conversation failed, found by playing it again with one thing changed."""
