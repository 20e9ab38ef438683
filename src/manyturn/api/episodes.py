"""`make_env`: any suite as an environment for reinforcement learning."""

import asyncio
import contextlib
import copy
import itertools
import os
import threading
import weakref
from collections.abc import Coroutine, Sequence
from numbers import Integral
from pathlib import Path
from statistics import fmean
from typing import Any, NoReturn, Self, TypeVar

from msgspec.structs import replace

from manyturn.agents.participants import Agent, Participants, assemble
from manyturn.agents.policies.choice import DEFAULT, choose_policy
from manyturn.agents.systems import read_system
from manyturn.agents.usage import field
from manyturn.api.configure import Source, configure
from manyturn.core.case import Case
from manyturn.core.errors import Fault, InputError, unknown
from manyturn.core.job import Job, Purpose, job_id
from manyturn.core.messages import Reply, Request, make_reply, openai_format, read_tool_calls
from manyturn.core.plugins import wrap_plugin_errors
from manyturn.core.text import shorten
from manyturn.engine.episodes import Caller, Episode
from manyturn.engine.job_runner import JobResult
from manyturn.engine.meter import Meter
from manyturn.engine.plan import make_plan
from manyturn.engine.runner import preflight
from manyturn.engine.suite import Suite
from manyturn.models.dialects.base import function_tool
from manyturn.suites.registry import open_suite

T = TypeVar("T")
Json = dict[str, Any]

_OF_A_RUN = {"model", "models", "agent", "agents", "out", "repeats", "precision", "engine"}
_ONE_PROCESS = (
    "An environment works only in the process that made it. Call `make_env` in each process, "
    "and `env.copy()` for each thread."
)


@wrap_plugin_errors()
def make_env(source: Source, /, *, setting: str | None = None, **options: Any) -> "Env":
    """A suite with `reset` and `step`, whose reward is the suite's score. It writes nothing.

    `source` is a suite or a run file, and options are a run file's keys, as for `run`. The default
    `setting` is the first that is not the suite's baseline or another control.
    """
    if unused := sorted(_OF_A_RUN & options.keys()):
        raise InputError(
            f"An environment gets its replies in `step`, and stores nothing. Remove `{unused[0]}`."
        )
    config, origin, callables = configure(
        source, options | ({"settings": setting} if setting else {})
    )
    if len(config.policies) > 1 or len(config.systems) > 1:
        raise InputError("An environment has one policy and one system prompt. Make one for each.")
    base_url = config.base_url if config.helper or config.helpers else None
    config = replace(config, models=[], agents=[], repeats=1, precision=None, base_url=base_url)
    suite = open_suite(config, origin)
    helpers = assemble(
        suite.config, (*suite.playing_roles, *suite.grading_roles), callables
    ).helpers
    policy = choose_policy((config.policies or [DEFAULT])[0], callables)
    policy.check(caller := Caller())
    system = read_system(config.systems[0], Path()).text if config.systems else ""
    agent = Agent(caller.label, caller, policy, system)
    named = setting or options.get("settings")
    if named and len(settings := suite.config.settings) > 1:
        raise InputError(f"An environment plays one setting. Name one of {', '.join(settings)}.")
    return Env(_Shared(suite, Participants({agent.label: agent}, helpers)))


class _Shared:
    """What an environment and its copies share: the cases, the helpers and one event loop."""

    def __init__(self, suite: Suite[Any], participants: Participants) -> None:
        settings = suite.config.settings
        self.setting = next(filter(suite.is_under_test, settings), settings[0])
        plan = make_plan(suite, participants)
        preflight(suite, participants, plan)
        jobs = (job for job in plan.jobs if job.purpose is Purpose.RUN)
        self.cases = {job.case: plan.cases[job.case] for job in jobs if job.setting == self.setting}
        if not self.cases:
            raise InputError(f"No case can be played in {self.setting}. Choose another setting.")
        self.seeds = itertools.count()
        """The seeds for episodes that name none, so that copies play different cases."""
        self._suite, self._participants, self._process = suite, participants, os.getpid()
        self._meter = Meter(suite.config.budget, 0.0)
        self._loop, to_close = asyncio.new_event_loop(), contextlib.AsyncExitStack()
        threading.Thread(target=_serve, args=(self._loop, to_close), daemon=True).start()
        weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop)
        for helper in set(participants.helpers.values()):
            to_close.push_async_callback(helper.close)
            self.wait(helper.start())

    def wait(self, coroutine: Coroutine[Any, Any, T]) -> T:
        if os.getpid() != self._process:  # A fork has no thread to run the loop.
            coroutine.close()
            raise InputError(_ONE_PROCESS)
        with wrap_plugin_errors():
            return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def abandon(self, episode: Episode) -> None:
        """Ends an episode without waiting, which a finaliser must not do."""
        with contextlib.suppress(RuntimeError):  # The loop has ended, and the episode with it.
            self._loop.call_soon_threadsafe(episode.cancel)

    async def begin(self, case: Case, repeat: int) -> Episode:
        name = job_id(Caller.label, case.id, self.setting, repeat)
        job = Job(id=name, case=case.id, setting=self.setting, agent=Caller.label, repeat=repeat)
        return Episode(self._suite, self._participants, self._meter, job, case)


def _serve(loop: asyncio.AbstractEventLoop, to_close: contextlib.AsyncExitStack) -> None:
    """Runs the loop until it is stopped. Closing the runner cancels the episodes that are left."""
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.get_loop().run_forever()
        runner.run(to_close.aclose())


class Env:
    """Plays one episode at a time. `copy` gives another, for episodes side by side."""

    def __init__(self, shared: _Shared) -> None:
        self._shared = shared
        self._episode: Episode | None = None
        self._about: Json = {}
        self._seeds = shared.seeds
        self.cases: Sequence[str] = tuple(shared.cases)
        """The ids of the cases. Seeds 0, 1, 2… play them in this order, and then over again."""

    def reset(self, *, seed: int | None = None, case: str | None = None) -> tuple[list[Json], Json]:
        """Begins an episode, and gives the messages to answer and `info`.

        With no seed, it takes the one after this environment's last seed. If it was never given
        one, it takes the next that no copy has taken. `case` names the case in place of the seed.
        """
        self.close()
        if case is not None and case not in self._shared.cases:
            raise unknown("case", str(case), self.cases)
        if seed is None:
            seed = next(self._seeds) if case is None else 0
        else:
            seed = _as_seed(seed)
            self._seeds = itertools.count(seed + 1)
        rounds, index = divmod(seed, len(self.cases))
        chosen = self._shared.cases[case or self.cases[index]]
        self._about = {"case": chosen.id, "task": chosen.task, "setting": self._shared.setting}
        episode = self._shared.wait(self._shared.begin(chosen, (seed if case else rounds) + 1))
        first = self._shared.wait(episode.advance())
        if isinstance(first, JobResult):
            raise Fault(f"{chosen.id} ended before its first message. {first.scores[0].reason}")
        self._episode = episode
        return self._observe(first)

    def step(self, reply: Any) -> tuple[list[Json], float | None, bool, bool, Json]:
        """Answers with a text, or with an assistant's message that may hold `tool_calls`.

        It gives `messages, reward, terminated, truncated, info`. The reward is 0 until the end,
        and then the mean of the scores. If nothing could be scored it is None, and `truncated`.
        """
        if not (episode := self._episode):
            raise InputError("No episode is under way. Call `reset` first.")
        answer = _as_reply(reply)
        self._episode = None  # An error below ends the episode.
        outcome = self._shared.wait(episode.advance(answer))
        if isinstance(outcome, Request):
            self._episode = episode
            messages, info = self._observe(outcome)
            return messages, 0.0, False, False, info
        values = [score.value for score in outcome.scores if score.value is not None]
        info = self._about | {"scores": outcome.scores, "stop": episode.transcript.stop}
        messages = openai_format(episode.transcript.messages())
        return messages, fmean(values) if values else None, bool(values), not values, info

    def copy(self) -> "Env":
        """Another environment on the same cases, helpers and budget. Any thread may use it."""
        return Env(self._shared)

    def close(self) -> None:
        """Ends the episode that is under way, if there is one."""
        if episode := self._episode:
            self._episode = None
            self._shared.wait(episode.close())

    def __del__(self) -> None:
        if self._episode:
            self._shared.abandon(self._episode)

    def __reduce__(self) -> NoReturn:
        raise InputError(_ONE_PROCESS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _observe(self, request: Request) -> tuple[list[Json], Json]:
        offered = {
            "tools": copy.deepcopy(list(map(function_tool, request.tools))),
            "max_tokens": request.max_tokens,
        }
        return openai_format(request.messages), self._about | offered


def _as_seed(given: object) -> int:
    if not isinstance(given, Integral) or int(given) < 0:  # NumPy's integers are no `int`.
        raise InputError(f"A seed is a whole number from 0, not {given!r}.")
    return int(given)


def _as_reply(given: Any) -> Reply:
    text = given if isinstance(given, str) else field(given, "content")
    try:
        calls = read_tool_calls(field(given, "tool_calls"), answered=False)
    except TypeError as error:
        raise InputError(f"In what `step` was given, {error}.") from None
    if not (isinstance(text, str) or (text is None and (calls or field(given, "role")))):
        raise InputError(
            f"`step` was given {shorten(repr(given), 60)}. Give it the reply as a string, or a "
            "message whose `content` is a string."
        )
    return make_reply(text or "", tool_calls=calls, cost=0.0)
