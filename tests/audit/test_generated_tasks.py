"""No generated task gives marks to an agent that knows nothing, and each can be passed."""

import pytest

import manyturn
from manyturn.suites.sharded.task import Task
from manyturn.suites.sharded.tasks import TASKS

GENERATED = [
    name for name, task in TASKS.items() if task.generate.__func__ is not Task.generate.__func__
]
RUNS = {
    "sharded": ("sharded", {"tasks": GENERATED, "limit": 1}),
    "probes": ("scenarios", {"limit": 1}),
    "memory": ("memory", {"tasks": "all", "limit": 1, "settings": "isolated"}),
    # Twenty dialogues hold each standing instruction once.
    "recollection": ("dialogues", {"tasks": "recollection", "limit": 20, "options": {"turns": 1}}),
    "refinement": ("dialogues", {"tasks": "refinement", "limit": 1}),
}


def assert_sound(found):
    assert (found.free, found.unpassable, found.unaudited) == ([], [], [])
    assert found.complete and found.cases


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("name", RUNS)
def test_nothing_is_free_or_unpassable(name, seed):
    suite, options = RUNS[name]
    assert_sound(manyturn.audit(suite, seed=seed, **options))


def test_nor_when_a_recital_holds_other_memory_tests():
    assert_sound(manyturn.audit("memory", tasks="all", limit=2, seed=5, settings="interleaved@4k"))
