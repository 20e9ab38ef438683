# Run it with: manyturn run run.yaml
suite: scenarios
data: scenarios.yaml
agent: bot.py:Bot  # For a bot behind an endpoint, fill in bot.yaml and name it here.
repeats: 8  # Enough for `compare --gate` to tell one broken scenario from noise.
fail_under: 0.9
