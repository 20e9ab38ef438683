"""A scripted dialogue. A single-turn twin is one too, and so is each case of an ablation."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from manyturn.core.case import Case, Score
from manyturn.core.hashing import digest
from manyturn.core.transcript import Kind
from manyturn.graders.instructions import Instruction
from manyturn.suites.dialogues.substance import Substance

Form = Literal["classification", "instruction", "expansion", "refinement", "follow-up", "mt-bench"]

PAPER_TASKS = ("recollection", "expansion", "refinement", "follow-up")
TASKS = (*PAPER_TASKS, "mt-bench")
SINGLE, MULTI, GOLD = "single", "multi", "gold"
ACKNOWLEDGED = "OK."


class Step(Struct, frozen=True, kw_only=True, omit_defaults=True):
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
    """If there are any, they grade the reply, and no judge does."""
    substance: Substance = Substance()
    """What a reply needs besides obeying the rules."""
    reference: str = ""
    """A hint for the judge, which never enters the history."""


class Dialogue(Case, frozen=True, kw_only=True):
    form: Form
    steps: tuple[Step, ...]
    cluster: str
    setting: str = MULTI
    """The setting that it was written for."""
    document: str = ""
    labels: tuple[str, ...] = ()

    def scored(self) -> list[Step]:
        return [step for step in self.steps if step.scored]

    def has_gold_history(self) -> bool:
        """The last reply enters no history, and an opener's or a filler's does not matter."""
        return all(it.gold.strip() for it in self.steps[:-1] if it.scored or it.kind == "question")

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

    def blank_like(self, score: Score) -> tuple[int, Score]:
        return next(it for it in self.blanks() if it[1].turn == score.turn)

    def bearing_on(self, index: int) -> list[int]:
        """The earlier steps that this one needs. Mostly that is the first alone, with the task."""
        earlier = [at for at, step in enumerate(self.steps[:index]) if step.kind != "filler"]
        if self.form == "refinement":
            return [
                at
                for at in earlier
                if at == earlier[0] or self.steps[at].part == self.steps[index].part
            ]
        return earlier if self.form in ("follow-up", "mt-bench") else earlier[:1]

    def unscored(self, cause: str) -> list[Score]:
        return [score for _, score in self.blanks(cause)]


def task_of(form: Form) -> str:
    return "recollection" if form in ("classification", "instruction") else form


def cluster_of(document: str) -> str:
    """Turns about one document are not independent, whichever dialogues they lie in."""
    return f"document {digest(document.split()).hex()[:12]}"


def with_document(document: str, instruction: str) -> str:
    return f"Content: {document}\n\nInstruction: {instruction}"
