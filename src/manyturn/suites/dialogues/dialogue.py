"""A scripted dialogue. A single-turn twin is one too, and so is each case of an ablation."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from manyturn.core.case import Case, Score
from manyturn.core.hashing import digest
from manyturn.core.transcript import Kind
from manyturn.graders.instructions import Instruction, mentions

_STEM = 4
_PIECE_END = re.compile(r"(?<=[.?!:])\s+|\n")


class Substance(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a generator knows of any right answer."""

    facts: tuple[str, ...] = ()
    """It names them all."""
    decoys: tuple[str, ...] = ()
    """It names none of them."""
    topic: tuple[str, ...] = ()
    """It has a word that starts as one of these does, if there are any."""

    def fault_in(self, reply: str) -> str:
        if missing := [fact for fact in self.facts if not mentions(reply, fact)]:
            return f"It must name {' and '.join(missing)}."
        if named := [decoy for decoy in self.decoys if mentions(reply, decoy)]:
            return f"It must not name {' or '.join(named)}."
        on_topic = {it[:_STEM] for it in words(reply)} & {it[:_STEM] for it in self.topic}
        return "It does not speak to the question." if self.topic and not on_topic else ""


def evasion_in(reply: str, asked: str) -> str:
    """To quote a passage may be an answer. To give back the request, and no more, is not."""
    if not (said := _pieces(reply)):
        return "It has no words."
    heard = _pieces(asked)
    requests = [*list(heard)[-1:], *(it for it, asks in heard.items() if asks)]
    echoes = said.keys() <= heard.keys() and not said.keys().isdisjoint(requests)
    return "It only repeats what it was asked." if echoes else ""


def words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


def _pieces(text: str) -> dict[tuple[str, ...], bool]:
    """The words of each sentence or line, and whether it is a question."""
    return {words(it): it.endswith("?") for it in _PIECE_END.split(text) if words(it)}


Form = Literal["classification", "instruction", "expansion", "refinement", "follow-up", "mt-bench"]

PAPER_TASKS = ("recollection", "expansion", "refinement", "follow-up")
TASKS = (*PAPER_TASKS, "mt-bench")
SINGLE, MULTI, GOLD = "single", "multi", "gold"
ACKNOWLEDGED = "OK."
TOP_RATING = 10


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
    """If there are any, they grade the reply, and no judge does."""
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
