"""A scripted dialogue. A single-turn twin is one too, and so is each case of an ablation."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from manyturn.core.case import Case, Score
from manyturn.core.hashing import digest
from manyturn.core.transcript import Kind
from manyturn.graders.instructions import Instruction, mentions

Form = Literal["classification", "instruction", "expansion", "refinement", "follow-up", "mt-bench"]

PAPER_TASKS = ("recollection", "expansion", "refinement", "follow-up")
TASKS = (*PAPER_TASKS, "mt-bench")
SINGLE, MULTI, GOLD = "single", "multi", "gold"
ACKNOWLEDGED = "OK."
TOP_RATING = 10
_STEM = 4


class Substance(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What any right answer says. A rule checks only form, which a non-answer can have too."""

    facts: tuple[str, ...] = ()
    """A right answer names all of these."""
    decoys: tuple[str, ...] = ()
    """A right answer names none of these."""
    topic: tuple[str, ...] = ()
    """If there are any, a right answer has a word that starts as one of these does."""

    def fault_in(self, reply: str) -> str:
        """Why the reply names the wrong things, if it does."""
        if missing := [fact for fact in self.facts if not mentions(reply, fact)]:
            return f"It does not name {' or '.join(missing)}."
        if named := [decoy for decoy in self.decoys if mentions(reply, decoy)]:
            return f"It names {' and '.join(named)}, and must not."
        return ""

    def topics_in(self, said: Iterable[str]) -> int:
        """How many words of the topic are among these."""
        return len({word[:_STEM] for word in said} & {word[:_STEM] for word in self.topic})


def words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


class DialogueStep(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A turn of the script. One that is not scored enters the history with its gold reply."""

    user: str
    gold: str = ""
    scored: bool = True
    kind: Kind = "question"
    instruction: str = ""
    """The message without the document, where the dialogue has one."""
    twin: str = ""
    """The id that its single-turn twin has, or would have."""
    part: int = 1
    """Which of a refinement's tasks it belongs to."""
    rules: tuple[Instruction, ...] = ()
    """Rules that grade the reply. A judge is used only if there are none."""
    substance: Substance = Substance()
    """What a reply needs besides obeying the rules."""
    reference: str = ""
    """A hint for the judge, which never enters the history."""


class Dialogue(Case, frozen=True, kw_only=True):
    form: Form
    steps: tuple[DialogueStep, ...]
    cluster: str
    setting: str = MULTI
    """The setting that it was written for."""
    document: str = ""
    labels: tuple[str, ...] = ()

    def scored(self) -> list[DialogueStep]:
        return [step for step in self.steps if step.scored]

    def has_gold_history(self) -> bool:
        """Whether every step has a gold reply, apart from the last, an opener and filler."""
        needed = (step for step in self.steps[:-1] if step.scored or step.kind == "question")
        return all(step.gold.strip() for step in needed)

    def blanks(self, cause: str = "") -> Iterator[tuple[int, Score]]:
        """The index of each scored step, and all of its score that is known beforehand."""
        in_part: Counter[int] = Counter()
        for index, step in enumerate(self.steps):
            if not step.scored:
                continue
            in_part[step.part] += 1
            details = {"form": self.form, "part": step.part, "step": in_part[step.part]}
            rule = {"rule": step.rules[0].name()} if self.form == "instruction" else {}
            score = Score(
                task=self.task,
                case=self.id,
                value=None,
                reason=cause,
                turn=in_part.total(),
                cluster=self.cluster,
                twin=step.twin,
                details=details | rule,
            )
            yield index, score

    def index_of(self, score: Score) -> int:
        return next(index for index, blank in self.blanks() if blank.turn == score.turn)

    def prerequisites(self, index: int) -> list[int]:
        """The earlier steps that this one needs. Often only the first, which sets the task."""
        earlier = [at for at, step in enumerate(self.steps[:index]) if step.kind != "filler"]
        if self.form == "refinement":
            part = self.steps[index].part
            return [at for at in earlier if at == earlier[0] or self.steps[at].part == part]
        return earlier if self.form in ("follow-up", "mt-bench") else earlier[:1]

    def unscored(self, cause: str) -> list[Score]:
        return [score for _, score in self.blanks(cause)]


def is_label_ablation(setting: str) -> bool:
    """Whether the setting has a document classified after a history of labelled ones."""
    return setting.startswith("labels")


def task_of(form: Form) -> str:
    return "recollection" if form in ("classification", "instruction") else form


def cluster_of(document: str) -> str:
    """The cluster of all turns about a document, which are not independent across dialogues."""
    return f"document {digest(document.split()).hex()[:12]}"


def with_document(document: str, instruction: str) -> str:
    return f"Content: {document}\n\nInstruction: {instruction}"
