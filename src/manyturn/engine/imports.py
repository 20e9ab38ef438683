"""Conversations that another tool held, stored as a run."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from manyturn.core.case import Case, Score
from manyturn.core.errors import Fault, InputError
from manyturn.core.job import Job
from manyturn.core.messages import Reply
from manyturn.core.transcript import Transcript
from manyturn.engine import suite_calls
from manyturn.engine.scoring import status_of
from manyturn.engine.suite import Imported, Suite
from manyturn.store.reader import Reader
from manyturn.store.writer import Writer

_MARK = {"cases": "imported"}


def is_imported(store: Reader) -> bool:
    return _MARK.items() <= store.definition().items()


class _NoHelpers:
    def has(self, role: str) -> bool:
        return False

    async def __call__(self, role: str, *_: Any, **__: Any) -> Reply:
        raise Fault(f"A check asks the helper {role!r}. Rescore with --helper.")


async def grade_by_rules(
    suite: Suite[Any], conversations: Sequence[tuple[Case, Transcript]]
) -> list[list[Score]]:
    """The scores that need no helper. With no calls to record, this needs no store either."""
    suite.preflight([case for case, _ in conversations])
    return [await suite_calls.grade(suite, *pair, _NoHelpers()) for pair in conversations]


def begin_import(store: Writer, suite: Suite[Any], files: Mapping[str, str]) -> None:
    wanted = {"suite": suite.name, "baseline": suite.baseline, **_MARK}
    stored = store.definition()
    if stored and not wanted.items() <= stored.items():
        raise InputError(f"{suite.config.out} holds another kind of run. Choose another --out.")
    store.add_launch("import", suite.config, files)
    store.define(stored | wanted)


def store_imported(
    store: Writer, suite: Suite[Any], conversations: Iterable[Imported], files: Mapping[str, str]
) -> int:
    """Returns how many were new, so that importing the same logs twice adds nothing."""
    begin_import(store, suite, files)
    jobs = [state.job for state in store.jobs()]
    known, cases = {job.id for job in jobs}, set(store.case_digests())
    repeats = Counter((job.agent, job.case, job.setting) for job in jobs)
    for logged in conversations:
        place = (logged.agent, logged.case.id, logged.transcript.setting)
        if (identity := logged.job) in known:
            continue
        known.add(identity)
        repeats[place] += 1
        if logged.case.id not in cases:
            cases.add(logged.case.id)
            store.put_cases([logged.case])
        job = Job(
            id=identity, agent=logged.agent, case=place[1], setting=place[2], repeat=repeats[place]
        )
        store.add_played(job, logged.transcript, [])
        store.settle(job.id, status_of(logged.scores), logged.scores)
    store.commit()
    return len(known) - len(jobs)
