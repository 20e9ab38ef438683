"""The same scripted conversations and the same check, as a task of Inspect AI."""

import json
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser
from inspect_ai.scorer import includes
from inspect_ai.solver import solver


@solver
def scripted():
    async def solve(state, generate):
        state = await generate(state)
        for text in state.metadata["later"]:
            state.messages.append(ChatMessageUser(content=text))
            state = await generate(state)
        return state

    return solve


@task
def conversations(data):
    records = map(json.loads, Path(data).read_text().splitlines())
    said = ([turn["user"] for turn in record["turns"]] for record in records)
    samples = [Sample(first, target="total", metadata={"later": later}) for first, *later in said]
    return Task(samples, solver=scripted(), scorer=includes())
