"""Agents for `fix`: one that is only lucky or not, and one that scores as the demo's model does."""

import random
import re

import manyturn
from manyturn.agents.policies.mitigations import ASK_FIRST, REWRITE

from support.faults import cases_for, solve

DEMO = {
    "full": 0.833,
    "all": 0.2,
    "consolidate": 0.8,
    "drop-replies": 0.767,
    "consolidate:model": 0.6,
    "snowball": 0.367,
    "recap": 0.333,
    "ask-first": 0.1,
}
"""The scores of the demo's model, from docs/demo.md."""


def said_in(messages):
    return [message["content"] for message in messages if message["role"] == "user"]


def by_chance(seed, repeatable=False):
    """It fails half the time, whatever it is shown. If `repeatable`, a prompt keeps its luck."""
    chance = random.Random(seed)

    async def agent(messages):
        said = said_in(messages)
        if said[0].startswith(REWRITE):
            return said[0].removeprefix(REWRITE)
        luck = random.Random(f"{seed} {messages}") if repeatable else chance
        return "The answer is 1." if luck.random() < 0.5 else solve(said)

    return agent


def like_the_demo(seed):
    """It passes at each policy's rate in `DEMO`. Half the time, a case's own difficulty decides."""

    async def agent(messages):
        said = said_in(messages)
        if said[0].startswith(REWRITE):
            return f"Rewritten: {said[0].removeprefix(REWRITE)}"
        case, policy = re.search(r"lot L\d+", said[0])[0], _policy_of(messages)
        own = random.Random(f"{seed} {case} {policy}")
        luck = random.Random(f"{seed} {case}") if own.random() < 0.5 else own
        return solve(said) if luck.random() < DEMO[policy] else "The answer is 1."

    return agent


def _policy_of(messages):
    said, roles = said_in(messages), {message["role"] for message in messages}
    if ASK_FIRST in messages[0]["content"]:
        return "ask-first"
    if repeating := sum(text.startswith("To repeat") for text in said):
        return "snowball" if repeating > 1 else "recap"
    if len(said) > 1:
        return "all" if "assistant" in roles else "drop-replies"
    if said[0].startswith("Rewritten"):
        return "consolidate:model"
    return "consolidate" if said[0].startswith("- ") else "full"


def fixed(suite, agent, folder, count=30, run_options=None, **options):
    """Plays so many cases, and searches for a fix, one call at a time so that a seed repeats."""
    folder.mkdir(exist_ok=True)
    chosen = cases_for(suite, folder, count) | (run_options or {})
    run = manyturn.run(suite, agents=agent, out=folder / "run", concurrency=1, **chosen)
    return manyturn.fix(run, agent=agent, **options)
