"""The search for a change to an agent that holds up on cases which it was not chosen on."""
