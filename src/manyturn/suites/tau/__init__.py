"""tau-bench: an agent with tools serves a customer, and the database that it leaves is graded."""
