"""Long chats in which a few turns make an agent fail, for `shrink` to find."""

import json
import random
import re
from pathlib import Path

import manyturn

QUESTION = "What is the code of my locker?"
_TOPICS = "bread ferns trains chess rain maps tea owls paint kites".split()


def planted_chat(seed, turns=40):
    """The user's messages, the numbers of the turns that the failure needs, and its triggers.

    One turn gives the code, and one or two others hold a trigger. The last asks for the code.
    """
    draw = random.Random(seed)
    said = [
        f"I read about {draw.choice(_TOPICS)} on day {day}. " * draw.randint(0, 1)
        + f"Note {day} is about {draw.choice(_TOPICS)}."
        for day in range(1, turns)
    ]
    fact, *others = draw.sample(range(turns - 1), draw.choice((2, 3)))
    said[fact] += " My locker's code is 4711."
    triggers = ["Please be brief.", "I am in a hurry."][: len(others)]
    for index, trigger in zip(others, triggers, strict=True):
        said[index] = f"{trigger} {said[index]}"
    return [*said, QUESTION], sorted(index + 1 for index in (fact, *others, turns - 1)), triggers


def buggy(triggers, rate=1.0, slip=0.0, seed=0):
    """An agent that loses the code at this rate, once every trigger came in an earlier turn."""
    draw = random.Random(seed)

    async def agent(messages):
        agent.calls += 1
        *earlier, last = [message["content"] for message in messages if message["role"] == "user"]
        if QUESTION not in last:
            return "Noted."
        code = re.search(r"code is (\d+)", " ".join([*earlier, last]))
        is_triggered = all(trigger in " ".join(earlier) for trigger in triggers)
        is_lost = (is_triggered and draw.random() < rate) or draw.random() < slip
        return f"It is {code[1]}." if code and not is_lost else "I have no idea."

    agent.calls = 0
    return agent


def failed_run(folder: Path, said, triggers):
    """A run in which the chat fails, and the id of that conversation."""
    turns = [{"user": text} for text in said]
    turns[-1]["expect"] = [{"contains": "4711"}]
    scenario = {"id": "locker", "system": "Be kind.", "turns": turns}
    (data := folder / "locker.json").write_text(json.dumps(scenario))
    run = manyturn.run("scenarios", data=data, agent=buggy(triggers), out=folder / "run")
    return run, failed_id(run)


def failed_id(run):
    return next(each["id"] for each in run.conversations() if each["setting"] != "single")


def trial(folder: Path, seed, rate=1.0, slip=0.0, turns=40):
    """What `shrink` found, and the turns that it should have."""
    said, needed, triggers = planted_chat(seed, turns)
    run, failed = failed_run(folder, said, triggers)
    agent = buggy(triggers, rate, slip, seed)
    options = {"agent": agent, "out": folder / "small.yaml", "concurrency": 1}
    return manyturn.shrink(run.path, conversation=failed, **options), needed
