"""`--engine ray`: workers play and grade, and call the driver for all shared state.

The driver keeps the store, the budget, and every connection to a provider or a bot. So rate limits
hold as in a local run, and no key is sent to a worker. Only an embedded model runs on the workers,
as one replica on each.
"""
