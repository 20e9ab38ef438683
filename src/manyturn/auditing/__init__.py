"""The audit, which tests a suite with agents that know nothing and with its gold replies."""
