"""What is tested: a model or a program, and a policy for what it is shown."""
