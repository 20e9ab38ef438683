import itertools
import random
import re
from collections import defaultdict
from pathlib import Path

import pytest

import manyturn

from support.commands import json_lines, manyturn_command
from support.sharded import (
    backwards_user,
    by_model,
    calls_text,
    knowing,
    load,
    right_answer,
    wrapped,
)

SETTINGS = "full,concat,shuffle-concat,sharded,recap,snowball,gradual"
GENERATED = ("math", "record", "code", "database", "actions", "summary")


def play_everything(play, server, source, helper):
    server.mind = by_model(agent=knowing(load(**source)), helper=backwards_user)
    run = play(models="openai/agent", settings=SETTINGS, helper=helper, **{"data": []} | source)
    assert run.complete
    return {row.setting: row.mean for row in run.report().rows}


@pytest.mark.parametrize("helper", [None, "openai/helper"])
@pytest.mark.parametrize("task", GENERATED)
def test_generated_cases_play_in_every_setting(play, server, task, helper):
    means = play_everything(
        play, server, {"task": task, "limit": 1, "options": {"difficulty": 4}}, helper
    )
    assert set(means.values()) == {1}
    assert set(means) > {*SETTINGS.split(",")[:-1], "gradual@1", "gradual@4"}


@pytest.mark.parametrize("helper", [None, "openai/helper"])
@pytest.mark.parametrize("task", ["math", "database", "actions", "data2text", "translation"])
def test_published_cases_play_in_every_setting(play, server, samples, task, helper):
    data = samples / f"sharded/instructions/{task}.json"
    means = play_everything(play, server, {"data": data, "limit": 1}, helper)
    assert set(means.values()) == {1}
    assert ("shuffle-concat" in means) == (task != "translation")


def graded(pairs, **source):
    """The scores of each case's replies."""
    scores = defaultdict(list)
    for score in manyturn.grade(
        "sharded", [{"case": c.id, "reply": r} for c, r in pairs], **source
    ):
        scores[score.case].append(score.value)
    return {case: set(values) for case, values in scores.items()}


@pytest.mark.parametrize("task", GENERATED[:-1])
def test_generated_answers_pass_in_any_wrapping_and_for_no_other_case(task):
    source = {"task": task, "limit": 12 if task == "code" else 40}
    cases = load(**source)
    assert load(**source) == cases
    right = graded(
        [(case, reply) for case in cases for reply in wrapped(case, right_answer(case))], **source
    )
    assert right == {case.id: {1} for case in cases}
    swapped = [(case, right_answer(other)) for case, other in itertools.pairwise(cases)]
    assert set.union(
        *graded([pair for pair in swapped if pair[1] != right_answer(pair[0])], **source).values()
    ) == {0}


def test_generated_code_and_queries_need_every_shard():
    for task, parts in (("code", r"    items = .*\n"), ("database", r"\w+ [<>] \d+|\w+ = '\w+'")):
        cases = load(task=task, limit=8)
        neutral = "" if task == "code" else "1"
        lacking = [
            (case, right_answer(case).replace(part, neutral))
            for case in cases
            for part in re.findall(parts, right_answer(case))
        ]
        assert set.union(*graded(lacking, task=task, limit=8).values()) == {0}


def spoiled(case, draw):
    if case.task == "math":
        key = int(case.answer.split()[-1].replace(",", ""))
        return f"The answer is {key + draw.randint(1, 9)}."
    if case.task == "actions":
        calls = list(case.reference_answer)
        return calls_text(draw.choice([calls[1:], calls + calls[:1]]))
    inner = case.reference_sql.rstrip("; ")
    return draw.choice(
        [f"SELECT *, 1 FROM ({inner})", f"SELECT * FROM ({inner}) LIMIT -1 OFFSET 1"]
    )


@pytest.mark.parametrize("task", ["math", "database", "actions"])
def test_published_references_pass_in_any_wrapping_and_spoiled_ones_fail(samples, task):
    data = samples / f"sharded/instructions/{task}.json"
    cases, draw = load(data=data), random.Random(0)
    lost = {case.id for case in cases if getattr(case, "db_id", "") == "wta_1"}
    for answer, score in ((right_answer, 1), (lambda case: spoiled(case, draw), 0)):
        pairs = [(case, reply) for case in cases for reply in wrapped(case, answer(case))]
        assert graded(pairs, data=data) == {
            case.id: {None if case.id in lost else score} for case in cases
        }


def test_the_published_folder_loads_whole(samples):
    assert len(load(data=samples / "sharded/instructions")) == 5 * 31 + 21


PLUGIN = """
from manyturn.suites.sharded import Task, Verdict, register_task


@register_task
class Rhyme(Task, frozen=True, kw_only=True):
    request: str
    ending: str

    name = "rhyme"
    prompts = {"system": "Reply with one word.", "full": "$request", "concat": "$shards"}

    async def check(self, answer, grading, ask):
        return Verdict(float(answer.strip().endswith(self.ending)))
"""


def test_a_task_of_ones_own(out):
    Path("rhyme.py").write_text(PLUGIN + "\n\ndef bot(messages):\n    return 'hat'\n")
    shards = '[{"shard_id": 1, "shard": "Name a thing."}, {"shard_id": 2, "shard": "Like cat."}]'
    fields = f'"request": "Rhyme with cat.", "ending": "at", "shards": {shards}'
    Path("rhymes.jsonl").write_text(f'{{"task_id": "r", "task": "rhyme", {fields}}}')
    arguments = (
        "--plugin",
        "rhyme",
        "--data",
        "rhymes.jsonl",
        "--agent",
        "rhyme:bot",
        "--out",
        out,
    )
    manyturn_command("run", "sharded", *arguments)
    manyturn_command("rescore", out)
    assert [row["score"] for row in json_lines(manyturn_command("export", out).stdout)] == [1, 1, 1]
