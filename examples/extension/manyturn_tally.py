"""One of each extension: a suite, a grader, a policy and a provider."""

import random
import re

from manyturn.extend import Case, Model, Reply, Score, Suite


class Sum(Case, frozen=True, kw_only=True):
    numbers: list[int]


class Tally(Suite[Sum]):
    """Can it keep a running total?"""

    name = "tally"
    case_type = Sum
    settings = ("together", "apart")
    baseline = "together"

    def load(self):
        draw = random.Random(self.config.seed)
        return [
            Sum(id=f"sum-{number}", task="sums", numbers=draw.sample(range(10, 99), 4))
            for number in range(self.config.limit or 20)
        ]

    async def play(self, case, chat):
        facts = [f"Add {number}." for number in case.numbers]
        if chat.setting == "together":
            await chat.say(" ".join([*facts, "What is the total?"]))
            return
        for fact in facts:
            await chat.say(fact, kind="fact")
        await chat.say("What is the total?")

    async def grade(self, case, transcript, ask):
        total = str(sum(case.numbers))
        right = re.findall(r"\d+", transcript.turns[-1].reply)[-1:] == [total]
        return [Score(task=case.task, case=case.id, value=float(right), reason=f"It is {total}.")]


def shorter_than(limit, reply):
    """The scenario check `shorter_than: 80`."""
    return len(reply) < int(limit), f"It has {len(reply)} characters."


def goldfish(messages):
    """The policy that shows only the last three messages."""
    return messages[-3:]


class Abacus(Model):
    """The model `abacus/anything`, which adds up what it is told to."""

    async def complete(self, request):
        said = " ".join(message.content for message in request.messages if message.role == "user")
        return Reply(text=str(sum(map(int, re.findall(r"Add (\d+)", said)))), cost=0.0)
