"""Cases from the published record format, or from a seeded generator."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from manyturn.core.config import Config
from manyturn.core.errors import InputError, suggest
from manyturn.core.hashing import digest, seeded
from manyturn.files.records import each_record, is_rejected
from manyturn.files.shapes import Origin, convert, normalise_key
from manyturn.suites.sharded.task import ShardedOptions, Task
from manyturn.suites.sharded.tasks import TASKS

GENERATED_BY_DEFAULT = 30
DEFAULT_TASKS = ("math", "record")
_TRIES_FOR_A_NEW_CASE = 50


def read_cases(files: Sequence[Path], config: Config) -> list[Task]:
    """The chosen tasks' cases, up to `limit` of each. Records past the limit are validated too."""
    cases: dict[str, tuple[Task, Origin]] = {}
    present: set[str] = set()
    for record, origin in (pair for file in files for pair in each_record(file)):
        present.add(name := _task_of(record, origin))
        if is_rejected(record) or (config.tasks and name not in config.tasks):
            continue
        case = to_case(record, origin)
        earlier, where = cases.setdefault(case.id, (case, origin))
        if earlier != case:
            raise origin.error(f"the task_id {case.id!r} is also at {where.place()}. Rename one.")
    if absent := [task for task in config.tasks if task not in present]:
        raise InputError(
            f"The data has no {absent[0]} case. Its tasks: {', '.join(sorted(present))}."
        )

    seen: Counter[str] = Counter()
    chosen = []
    for case, _ in cases.values():
        seen[case.task] += 1
        if config.limit is None or seen[case.task] <= config.limit:
            chosen.append(case)
    return chosen


def to_case(record: Mapping[str, Any], origin: Origin) -> Task:
    name = _task_of(record, origin)
    if name not in TASKS:
        raise origin.error(f"unknown task {name!r}. {suggest(name, TASKS)}")
    fields = {key: value for key, value in record.items() if normalise_key(key) != "task"}
    return convert(fields | {"task": name}, TASKS[name], origin)


def generate_cases(config: Config, options: ShardedOptions) -> list[Task]:
    count = config.limit or GENERATED_BY_DEFAULT
    tasks = [TASKS[name] for name in config.tasks or DEFAULT_TASKS]
    return [case for task in tasks for case in _generate(task, count, config.seed, options)]


def _generate(task: type[Task], count: int, seed: int, options: ShardedOptions) -> Iterator[Task]:
    """Distinct cases. Case n is the same whatever the count, so a larger `limit` extends a run."""
    seen: set[bytes] = set()
    for number in range(1, count + 1):
        random = seeded(seed, task.name, number)
        for _ in range(_TRIES_FOR_A_NEW_CASE):
            try:
                fields = task.generate(random, options)
            except NotImplementedError:
                raise InputError(f"The task {task.name} has no generator. Pass --data.") from None
            if (fingerprint := digest(fields)) not in seen:
                break
        else:
            raise InputError(
                f"The {task.name} generator ran out at {number:,} cases. Lower --limit."
            )
        seen.add(fingerprint)
        shards = [
            {"shard_id": n} | (shard if isinstance(shard, dict) else {"shard": shard})
            for n, shard in enumerate(fields["shards"], 1)
        ]
        named = {"task_id": f"{task.name}-{number}", "task": task.name, "shards": shards}
        yield convert(fields | named, task)


def _task_of(record: Mapping[str, Any], origin: Origin) -> str:
    name = next((value for key, value in record.items() if normalise_key(key) == "task"), None)
    if not isinstance(name, str):
        raise origin.error(f"the field 'task' is missing. Set it to one of: {', '.join(TASKS)}.")
    return name.strip().lower()
