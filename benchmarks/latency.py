"""How busy a slow server is kept, with start-up and the report counted in."""

from rig import run, served, write_cases

LATENCY, CONCURRENCY, CALLS, TURNS = 0.2, 128, 20_000, 8

with served(LATENCY) as url:
    taken = run("scenarios", write_cases("scenarios", CALLS // TURNS, TURNS), url, CONCURRENCY)
    ideal = CALLS * LATENCY / CONCURRENCY
    print(f"{taken.seconds:.1f} s, which is {ideal / taken.seconds:.1%} of the ideal throughput")
