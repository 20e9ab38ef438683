"""A dialogue from a record of MT-Eval or MT-Bench, told apart by its shape."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from manyturn.core.config import Text
from manyturn.core.errors import suggest
from manyturn.files.shapes import Origin, convert, normalise_key
from manyturn.graders.instructions import INSTRUCTIONS, Instruction
from manyturn.suites.dialogues.dialogue import (
    MULTI,
    SINGLE,
    Dialogue,
    DialogueStep,
    Form,
    cluster_of,
    is_label_ablation,
    task_of,
)
from manyturn.suites.dialogues.settings import LABELS_IN_THE_PAPER

_NUMBERED = re.compile(r"\s*(?P<task>.+_.+)_(?P<step>\d{1,6})\s*")
_CONTENT = re.compile(r"\s*Content:", re.IGNORECASE)
_LABEL_LINE = re.compile(r"^[ \t*-]*(\w[\w &/'-]{0,39}?)[ \t]*$", re.MULTILINE)


class _PublishedTurn(Struct, frozen=True):
    user: Text
    sys: str = ""
    """The gold reply. Despite its name, it is not a system message."""
    do_inference: bool = True
    id: str = ""
    inst: str = ""


class _PublishedDialogue(Struct, frozen=True):
    id: Text
    conv: Annotated[list[_PublishedTurn], Meta(min_length=1)]
    form: Form | None = None
    labels: list[Text] = []
    inst_name: str = ""
    inst_args: dict[str, Any] = {}
    n_distracts: Annotated[int, Meta(ge=0)] = 0


class _BenchQuestion(Struct, frozen=True):
    question_id: Text
    turns: Annotated[list[Text], Meta(min_length=1)]
    reference: list[str] = []


def is_dialogue(record: Mapping[str, Any]) -> bool:
    return not {"conv", "turns"}.isdisjoint(map(normalise_key, record))


def to_dialogue(record: Mapping[str, Any], origin: Origin) -> Dialogue:
    if not is_dialogue(record):
        raise origin.error(
            "this is no dialogue. Give it `id` and `conv` as in MT-Eval, "
            "or `question_id` and `turns` as in MT-Bench."
        )
    if "conv" in map(normalise_key, record):
        return _RecordReader(convert(record, _PublishedDialogue, origin), origin).dialogue()
    question = convert(record, _BenchQuestion, origin)
    name = f"mt-bench/{question.question_id}"
    references = dict(enumerate(question.reference, 1))
    steps = tuple(
        DialogueStep(user=user, twin=f"{name}#{number}", reference=references.get(number, ""))
        for number, user in enumerate(question.turns, 1)
    )
    return Dialogue(id=name, task="mt-bench", form="mt-bench", steps=steps, cluster=name)


@dataclass
class _RecordReader:
    record: _PublishedDialogue
    origin: Origin

    def dialogue(self) -> Dialogue:
        if not self._scored:
            raise self.origin.error("no turn is scored. Set `do_inference` to true on one.")
        if not all(turn.user.strip() for turn in self.record.conv):
            raise self.origin.error("a turn's `user` is blank. Put the user's message there.")
        steps = tuple(self._steps())
        if len({step.twin for step in steps if step.scored}) < len(self._scored):
            raise self.origin.error("two scored turns have the same `id`. Rename one.")
        return Dialogue(
            id=self._name,
            task=task_of(self._form),
            form=self._form,
            steps=steps,
            cluster=self._cluster(),
            setting=self._setting,
            document=self._document,
            labels=self._checked_labels() if self._form == "classification" else (),
        )

    @cached_property
    def _scored(self) -> list[_PublishedTurn]:
        return [turn for turn in self.record.conv if turn.do_inference]

    @cached_property
    def _file(self) -> str:
        return self.origin.path.name.lower() if self.origin.path else ""

    @cached_property
    def _is_twin(self) -> bool:
        marked = "#" in self.record.id or "_single" in self._file or len(self.record.conv) == 1
        return marked and len(self._scored) == 1

    @cached_property
    def _form(self) -> Form:
        if self.record.form:
            return self.record.form
        has_rule = self.record.inst_name or any(self.record.inst_args.values())
        if has_rule or "global-inst" in self._file:
            return "instruction"
        if self.record.labels:
            return "classification"
        if any(turn.inst for turn in self._scored):
            numbers = (_NUMBERED.fullmatch(turn.id) for turn in self._scored)
            amended = any(int(match["step"]) > 1 for match in numbers if match)
            twin_of_a_step = self._is_twin and "#" not in self.record.id
            refines = amended or twin_of_a_step or self._file.startswith("refinement")
            return "refinement" if refines else "expansion"
        labelled = any(map(self._is_labelled, self._scored)) or "_cls" in self._file
        return "classification" if labelled else "follow-up"

    @cached_property
    def _setting(self) -> str:
        if self._is_twin:
            return SINGLE
        if self.record.n_distracts:
            place = "front" if _CONTENT.match(self._scored[0].user) else "between"
            return f"{place}@{self.record.n_distracts}"
        # Only the file's name tells the four label ablations apart.
        variant = re.match(r"cls_ablation_([a-z]+)", self._file)
        if variant and self._form == "classification" and self._scored == self.record.conv[-1:]:
            return LABELS_IN_THE_PAPER.get(variant[1], MULTI)
        return MULTI

    @cached_property
    def _name(self) -> str:
        name = f"{self._form}/{self.record.id.strip()}"
        if is_label_ablation(self._setting):  # Each file gives one id to two lengths of history.
            name += f"-{len(self.record.conv) - 1}"
        return name if self._setting in (SINGLE, MULTI) else f"{self._setting}/{name}"

    def _cluster(self) -> str:
        if self._document:
            return cluster_of(self._document)
        if is_label_ablation(self._setting):
            return cluster_of(self._scored[0].user)
        mark = "#" if "#" in self._name else "_"
        return (self._is_twin and self._name.rpartition(mark)[0]) or self._name

    @cached_property
    def _document(self) -> str:
        if task_of(self._form) == "recollection":
            return ""
        opening = self._scored[0] if self._setting.startswith("front") else self.record.conv[0]
        return _split(opening)[0] or ("" if self._form == "follow-up" else opening.user.strip())

    @cached_property
    def _labels(self) -> tuple[str, ...]:
        """The labels that the record lists, or else those on lines of their own in its opener."""
        listed = self.record.labels or _LABEL_LINE.findall(self.record.conv[0].user)
        return tuple(dict.fromkeys(listed))

    def _is_labelled(self, turn: _PublishedTurn) -> bool:
        return len(self._labels) > 1 and turn.sys.strip().lower() in map(str.lower, self._labels)

    def _checked_labels(self) -> tuple[str, ...]:
        for turn in self._scored:
            if not self._is_labelled(turn):
                raise self.origin.error(
                    f"the gold label {turn.sys!r} is not among its labels. Correct `sys`, list "
                    "the labels in `labels`, or name another `form`."
                )
        return self._labels

    def _rule(self) -> Instruction:
        name = self.record.inst_name.strip().lower()
        if name not in INSTRUCTIONS:
            raise self.origin.error(f"unknown inst_name {name!r}. {suggest(name, INSTRUCTIONS)}")
        arguments = {
            key: value for key, value in self.record.inst_args.items() if value is not None
        }
        return convert(arguments, INSTRUCTIONS[name], self.origin, at=("inst_args",))

    def _steps(self) -> Iterator[DialogueStep]:
        rules = (self._rule(),) if self._form == "instruction" else ()
        part, latest_task = 0, None
        for number, turn in enumerate(self.record.conv, 1):
            step = DialogueStep(user=turn.user, gold=turn.sys, scored=turn.do_inference)
            if not step.scored:
                yield self._as_history(step, first=number == 1)
                continue
            numbered = _NUMBERED.fullmatch(turn.id) if self._form == "refinement" else None
            task = numbered["task"] if numbered else ""
            part, latest_task = part + (task != latest_task), task
            yield replace(
                step,
                kind="instruction" if self._document else "question",
                instruction=_split(turn)[1] if self._document else "",
                twin=self._twin(turn.id.strip() or str(number), numbered),
                part=part,
                rules=rules,
            )

    def _as_history(self, step: DialogueStep, first: bool) -> DialogueStep:
        if self.record.n_distracts:
            holds_document = first and self._setting.startswith("between")
            return replace(step, kind="fact" if holds_document else "filler")
        opens = first and task_of(self._form) == "recollection"
        return replace(step, kind="instruction") if opens else step

    def _twin(self, turn_id: str, numbered: re.Match[str] | None) -> str:
        if self._is_twin:
            return self._name
        if numbered:  # Twin k merges the base instruction and k amendments, and so is step k + 1.
            return f"refinement/{numbered['task']}_{int(numbered['step']) - 1}"
        return f"{self._name}{'_' if self._form == 'instruction' else '#'}{turn_id}"


def _split(turn: _PublishedTurn) -> tuple[str, str]:
    """The document that a message holds, if any, and its instruction."""
    if not (content := _CONTENT.match(turn.user)):
        return "", turn.inst or turn.user
    body = turn.user[content.end() :].strip()
    if turn.inst and body.endswith(inst := turn.inst.strip()):
        return body.removesuffix(inst).rstrip().removesuffix("Instruction:").strip(), inst
    document, marker, instruction = body.rpartition("Instruction:")
    return document.strip() if marker else body, turn.inst or instruction.strip()
