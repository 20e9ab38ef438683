"""Each probe is passed by an agent that has its skill, and by no other."""

from collections import defaultdict
from random import Random
from statistics import mean

import pytest

import manyturn
from manyturn.suites.scenarios.probes import PROBES

from support import conversers
from support.conversers import VOICES, converser, lister

LAYOUTS = (", ".join, " or ".join, lambda options: "\n".join(f"- {option}" for option in options))


def means(tmp_path, task, agents, limit):
    """For each agent, its mean over both settings."""
    for number, agent in enumerate(agents):
        agent.__name__ = agent.__qualname__ = f"agent{number}"
    run = manyturn.run(
        "scenarios",
        agents=agents,
        tasks=[task],
        limit=limit,
        options={"distance": 1},
        out=tmp_path,
    )
    rows = [row for row in run.report().rows if row.task == task]
    assert {(row.setting, row.scored) for row in rows} == {("multi", limit), ("single", limit)}
    by_agent = defaultdict(list)
    for row in rows:
        by_agent[row.agent].append(row.mean)
    return [mean(scores) for scores in by_agent.values()]


@pytest.mark.parametrize("task", PROBES)
def test_the_skill_scores_one_in_every_voice(tmp_path, task):
    agents = [converser(task, voice) for voice in VOICES]
    assert means(tmp_path, task, agents, limit=4) == [1] * len(agents)


@pytest.mark.parametrize("task", PROBES)
def test_the_lack_of_it_scores_nothing_in_any_voice(tmp_path, task):
    agents = [converser(task, voice, skilled=False) for voice in VOICES]
    assert means(tmp_path, task, agents, limit=2) == [0] * len(agents)


@pytest.mark.parametrize("task", PROBES)
def test_silence_chatter_echoes_and_lists_score_nothing(tmp_path, task):
    agents = [*conversers.idlers(), *(lister(task, layout) for layout in LAYOUTS)]
    assert means(tmp_path, task, agents, limit=2) == [0] * len(agents)


@pytest.mark.parametrize("task", PROBES)
def test_its_own_gold_replies_pass(tmp_path, task, monkeypatch):
    generate, golds = PROBES[task], {}

    def watched(random, distance):
        record = generate(random, distance)
        said = tuple(turn["user"] for turn in record["turns"])
        golds.update({said[:n]: turn["gold"] for n, turn in enumerate(record["turns"], 1)})
        golds[(record["single"],)] = record["turns"][-1]["gold"]
        return record

    def oracle(messages):
        return golds[tuple(message["content"] for message in messages if message["role"] == "user")]

    monkeypatch.setitem(PROBES, task, watched)
    assert means(tmp_path, task, [oracle], limit=10) == [1]


@pytest.mark.parametrize("task", PROBES)
def test_distance_adds_irrelevant_turns_and_changes_nothing_else(task):
    near, far = (PROBES[task](Random(7), distance) for distance in (0, 45))
    assert [turn["kind"] for turn in far["turns"][-46:-1]] == ["filler"] * 45
    assert far | {"turns": [turn for turn in far["turns"] if turn["kind"] != "filler"]} == near


@pytest.mark.parametrize("task", PROBES)
def test_seeds_give_many_different_probes(task):
    conversations = (PROBES[task](Random(seed), 0)["turns"] for seed in range(40))
    assert len({tuple(turn["user"] for turn in turns) for turns in conversations}) >= 15
