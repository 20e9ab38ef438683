# Run it with: manyturn run run.yaml
suite: scenarios
data: scenarios.yaml
agent: bot.py:Bot  # For a bot behind an endpoint, fill in bot.yaml and name it here.
repeats: 3
fail_under: 0.9
