"""Evolving and auditing as jobs: one for each seed and chain of modes."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Annotated

import msgspec
from msgspec.structs import replace

from manyturn.agents.participants import helper_configs
from manyturn.authoring.evolution import invariants, modes
from manyturn.authoring.evolution.creation import CREATOR, FORMULATOR, Creation, Made
from manyturn.authoring.evolution.verification import (
    PREFILTER,
    PROMPTS,
    SOLVER,
    VERIFIER,
    Verification,
)
from manyturn.authoring.generator import Attempt, Flaw, FromQuestions
from manyturn.core.errors import InputError, unknown
from manyturn.core.text import count, listed
from manyturn.engine.chat import Chat
from manyturn.graders import judge
from manyturn.suites.questions.question import (
    MODES,
    MOST_ROUNDS,
    ORIGINAL,
    Question,
    ReadingOptions,
    chain,
    in_order,
    is_chain,
    last_mode,
    lineage,
    parent_of,
)

log = logging.getLogger("manyturn")

_EVERY_MODE = "all"


class EvolveOptions(ReadingOptions, frozen=True, kw_only=True):
    rounds: Annotated[int, msgspec.Meta(ge=1, le=MOST_ROUNDS)] = 1


class _OnQuestions(FromQuestions[Question]):
    made_type = Question
    settings = MODES
    default_settings = (_EVERY_MODE,)
    baseline = ORIGINAL

    @property
    def _has_helper(self) -> bool:
        return bool(self.config.helper or self.config.helpers)

    def default_prompts(self) -> Mapping[str, str]:
        return PROMPTS

    def preflight(self, cases: Sequence[Question]) -> None:
        roles = (role for role in self.playing_roles if role != judge.ROLE)
        if self._has_helper and (lacking := [role for role in roles if not self._model(role)]):
            raise InputError(
                f"No model is named as the {listed(lacking)}. Add --helper SPEC, which fills "
                "every role that has no model of its own."
            )

    def _model(self, role: str) -> str | None:
        named = helper_configs(self.config, self.playing_roles).get(role)
        return named.name if named else None

    @cached_property
    def _questions(self) -> list[Question]:
        return self.read()

    @staticmethod
    def _require_chain(setting: str) -> None:
        for mode in lineage(setting):
            if mode not in MODES:
                raise unknown("mode", mode, MODES)
        if not is_chain(setting):
            raise InputError(
                f"{setting} cannot be made: a chain has up to {MOST_ROUNDS} modes, and "
                "planning, knowledge or retrieval only at its end."
            )


class Evolve(_OnQuestions):
    name = "evolve"
    options: EvolveOptions
    options_type = EvolveOptions
    free_options = ("rounds",)
    playing_roles = (PREFILTER, CREATOR, VERIFIER, FORMULATOR, SOLVER, judge.ROLE)

    def settings_for(self, names: Sequence[str]) -> list[str]:
        """The pre-filter, which is the setting `original`, and every stage of every chain."""
        wanted = list(MODES) if _EVERY_MODE in names else list(names)
        for name in wanted:
            self._require_chain(name)
        seeds = self.load()
        possible = [name for name in wanted if any(modes.applies(name, seed) for seed in seeds)]
        if no_context := [name for name in wanted if name not in possible]:
            log.warning("Skipped for want of a context: %s.", listed(no_context))
        by_rule = set(modes.OPERATIONS)
        able = [name for name in possible if self._has_helper or by_rule.issuperset(lineage(name))]
        if no_model := [name for name in possible if name not in able]:
            log.warning("These need a model, named with --helper: %s.", listed(no_model))
        if not able:
            raise InputError("No mode is left to apply. Choose another --mode, or add --helper.")
        stages = {stage for name in able for stage in modes.chains(name, self.options.rounds, able)}
        return [ORIGINAL, *sorted(stages, key=in_order)]

    def load(self) -> list[Question]:
        if not (seeds := [item for item in self._questions if item.setting == ORIGINAL]):
            raise InputError(f"{self.config.data[0]} holds no seeds. Name its test.jsonl.")
        return seeds

    def preflight(self, cases: Sequence[Question]) -> None:
        super().preflight(cases)
        if self._has_helper and self._model(SOLVER) == self._model(CREATOR):
            log.warning("The creator also solves its own items. Name another model with --solver.")

    def arrange(self, cases: Sequence[Question], setting: str) -> Iterable[Question]:
        return (seed for seed in cases if setting == ORIGINAL or modes.applies(setting, seed))

    def builds_on(self, setting: str) -> str | None:
        return None if setting == ORIGINAL else parent_of(setting)

    async def make(self, case: Question, chat: Chat) -> Made:
        """Applies the chain from its start. The parent job's journal answers earlier stages."""
        if self._has_helper and (flaw := await Verification(chat.ask, self.prompts).of_seed(case)):
            return Attempt(case if chat.setting == ORIGINAL else None, (flaw,))
        outcome: Made = Attempt(case)
        steps = [] if chat.setting == ORIGINAL else lineage(chat.setting)
        for done in range(1, len(steps) + 1):
            if outcome.flaws or outcome.made is None:
                return Attempt(None, (Flaw("earlier round rejected"),))
            outcome = await self._apply(outcome.made, chain(*steps[:done]), chat)
        return outcome

    async def _apply(self, parent: Question, setting: str, chat: Chat) -> Made:
        blank = replace(parent, id=f"{parent.seed} {setting}", setting=setting, option="")
        if self._has_helper:
            return await Creation(parent, blank, chat.ask, chat.random, self.prompts).make()
        if not (item := modes.OPERATIONS[last_mode(setting)](blank, chat.random)):
            return Attempt(None, (Flaw("no rule applies"),))
        return Attempt(item, tuple(invariants.item_flaws(parent, item)))


class Audit(_OnQuestions):
    name = "audit"
    options_type = ReadingOptions
    playing_roles = (VERIFIER, SOLVER, judge.ROLE)

    def settings_for(self, names: Sequence[str]) -> list[str]:
        present = sorted({item.setting for item in self._questions} - {ORIGINAL}, key=in_order)
        for name in set(names) - {_EVERY_MODE}:
            self._require_chain(name)
        if not (chosen := [name for name in present if _EVERY_MODE in names or name in names]):
            raise InputError(
                f"{self.config.data[0]} holds no evolved items to audit. Name a folder with "
                "test.jsonl and a file for each mode."
            )
        return [ORIGINAL, *chosen]

    def load(self) -> list[Question]:
        if orphans := [item for item in self._questions if self._parent(item) is None]:
            log.warning(
                "%s cannot be compared with what they were made from, such as %s. Name the whole "
                "folder.",
                count(len(orphans), "item"),
                orphans[0].id,
            )
        return self._questions

    def arrange(self, cases: Sequence[Question], setting: str) -> Iterable[Question]:
        return (case for case in cases if case.setting == setting)

    async def make(self, case: Question, chat: Chat) -> Made:
        if case.setting == ORIGINAL:
            return Attempt(case)
        flaws = list(invariants.item_flaws(self._parent(case), case))
        flaws += invariants.option_flaws(case) if case.option else ()
        if self._has_helper:
            verify = Verification(chat.ask, self.prompts)
            checks = (verify.of_answer, *[verify.of_option] * bool(case.option), verify.blind)
            flaws += filter(None, [await check(case) for check in checks])
        return Attempt(case, tuple(flaws))

    def _parent(self, item: Question) -> Question | None:
        return self._by_place.get((item.seed, parent_of(item.setting)))

    @cached_property
    def _by_place(self) -> dict[tuple[str, str], Question]:
        return {(item.seed, item.setting): item for item in self._questions}
