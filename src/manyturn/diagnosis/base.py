"""What all experiments on a stored run share: their jobs, and the base of their suites."""

import functools
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from manyturn.agents.participants import Agent
from manyturn.core.case import Case
from manyturn.core.job import Job, Purpose, job_id
from manyturn.core.transcript import Transcript
from manyturn.engine.suite import Suite
from manyturn.store.ledger import Spending
from manyturn.store.reader import Reader

log = logging.getLogger("manyturn")

C = TypeVar("C", bound=Case)


class DiagnosisSuite(Suite[C]):
    """A suite whose cases are a run's failures, and whose settings are experiments on them."""

    name = "diagnosis"

    def __init__(self, suite: Suite[Any], store: Reader, cached: int) -> None:
        """`suite` is the run's own. `cached` is how many of its conversations to keep in memory."""
        self._suite = suite
        super().__init__(suite.config)
        self.grading_roles = suite.grading_roles
        read = functools.partial(read_conversation, suite, store)
        self._original = functools.lru_cache(cached)(read)

    def default_prompts(self) -> Mapping[str, str]:
        return self._suite.prompts

    def load(self) -> list[C]:
        return []


def read_conversation(
    suite: Suite[Any], store: Reader, job: str, case: str
) -> tuple[Case, Transcript]:
    return suite.restore(store.case(case)), store.transcript(job)


def experiment_job(agent: str, case: str, setting: str, repeat: int) -> Job:
    return Job(
        id=job_id(agent, case, setting, repeat),
        case=case,
        setting=setting,
        agent=agent,
        repeat=repeat,
        purpose=Purpose.EXPERIMENT,
    )


def warn_of_kept_replies(agents: Iterable[Agent], earlier: Sequence[Spending]) -> None:
    """Warns of each agent that may have been edited since it made some of the `earlier` calls."""
    unversioned = {agent.unversioned for agent in agents}
    for label in sorted({row.model for row in earlier if row.model in unversioned}):
        log.warning(
            "%s has no `version`, so its replies in earlier experiments are kept. If it has "
            "changed since, give it one, or start a new run.",
            label,
        )
