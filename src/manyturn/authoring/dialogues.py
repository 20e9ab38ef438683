"""Dialogues in MT-Eval's format, written from a user's documents by MT-Eval's own steps."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from manyturn.authoring import author
from manyturn.authoring.generator import Record
from manyturn.core.case import Case, Score
from manyturn.core.errors import unknown
from manyturn.core.model import Ask
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.chat import Chat
from manyturn.engine.suite import Suite
from manyturn.files import records
from manyturn.files.shapes import Origin, convert
from manyturn.files.text import expand, read_text
from manyturn.suites.dialogues.dialogue import with_document
from manyturn.suites.dialogues.generators.classification import LABELS
from manyturn.suites.dialogues.variants import numbered

_SUFFIXES = (".txt", ".md", *records.SUFFIXES)
FEWEST_CHARACTERS, MOST_CHARACTERS = 100, 50_000
AMENDMENTS = 5
OPENING_EXCHANGES, FOLLOW_UPS = 2, 3

_EXPANSION = {
    "sum": "Summarise the content in at most 150 words.",
    "ner": "List the people and the places in the content, as 'People: …; Places: …'.",
    "pos": "List the adjectives in the content's first two sentences, in order.",
    "rel": "List the content's main relations as (subject, relation, object), one to a line.",
    "trans": "Translate the content's first paragraph into Chinese. Give only the translation.",
    "cls": f"Classify the content as one of: {', '.join(LABELS)}. Give only the label.",
}
_REFINEMENT = {
    "sum": "Write a short summary of the content.",
    "ner": _EXPANSION["ner"],
    "rewrite": "Rewrite the content's first paragraph in other words, with the same meaning.",
}

_ANSWER = "Carry out this instruction on the document, as well as it can be done: {}"
_SHORT_QUESTION = (
    "Write a factual question that the document answers in a few words, and answer it."
)
_OPEN_QUESTION = (
    "Write a question that takes a paragraph to answer from the document, and answer it."
)
_AMEND = (
    "A user has given these instructions, which all still hold:\n{}\n\n"
    "Write the user's next amendment. It is one terse sentence that makes the task harder, and "
    "does not restate the task. First give your rationale. Then give one merged instruction that "
    "asks for everything so far, the amendment included, to someone who has seen only the "
    "document. Last, give a sample answer that obeys all of it."
)
_CONTINUE = (
    "This is a conversation about the document:\n\n{}\n\n"
    "Write the user's next question, and an excellent answer to it. The question stays on the "
    "topic, and builds on the latest answer so closely that it makes no sense without it."
)
_NEW_TASK = "Now a new task on the same content, to which none of that applies."


class Document(Case, frozen=True, kw_only=True):
    text: str


class _WrittenDocument(Struct, frozen=True):
    id: str = ""
    text: str = ""
    gen_resp: str = ""
    """The field of MT-Eval's own files, which holds a title, a blank line and the body."""


class _TaskNotes(Struct, frozen=True, omit_defaults=True):
    task: str
    merged: str = ""
    """For an amendment, one instruction that asks for everything so far."""
    rationale: str = ""


def read_documents(files: Iterable[Path]) -> list[Document]:
    found: dict[str, tuple[Document, Origin]] = {}
    for name, text, origin in itertools.chain.from_iterable(map(_texts, files)):
        if not FEWEST_CHARACTERS <= len(text) <= MOST_CHARACTERS:
            raise origin.error(
                f"the text has {len(text):,} characters. A document needs from "
                f"{FEWEST_CHARACTERS} to {MOST_CHARACTERS:,}, so drop it or split it."
            )
        if name in found:
            where = found[name][1].place()
            raise origin.error(f"the name {name!r} is also at {where}. Rename one.")
        found[name] = Document(id=name, task="document", text=text), origin
    return [document for document, _ in found.values()]


def _texts(file: Path) -> Iterator[tuple[str, str, Origin]]:
    plain = Path(file.name.removesuffix(".gz"))
    if plain.suffix.lower() not in records.SUFFIXES:
        yield plain.stem, read_text(file).strip(), Origin(file)
        return
    for number, (fields, origin) in enumerate(records.read_records(file), 1):
        record = convert(fields, _WrittenDocument, origin)
        if not (text := record.text or record.gen_resp.strip().split("\n\n", 1)[-1]):
            raise origin.error("the field 'text' is missing or empty. Put the document there.")
        yield record.id or f"{plain.stem}-{number}", text.strip(), origin


def work_folder(out: Path) -> Path:
    """The folder that journals the author's replies, so that none is paid for twice."""
    return out.with_name(f"{out.name}.work")


class DialogueAuthor(Suite[Document]):
    """A suite whose jobs have no agent. Each job's transcript is the draft of a dialogue."""

    name = "author"
    case_type = Document
    settings = default_settings = ("expansion", "refinement", "follow-up")
    baseline = settings[0]
    selects_cases, tracks_code = True, False
    playing_roles = (author.ROLE,)

    def files(self) -> list[Path]:
        """The documents' files, without the command's own output if that lies among them."""
        found = (file for path in self.config.data for file in expand(Path(path), _SUFFIXES))
        work = Path(self.config.out or "").resolve()
        return [
            file
            for file in dict.fromkeys(found)
            if work not in (file.resolve().parent, work_folder(file.resolve()))
        ]

    def expand(self, setting: str) -> list[str]:
        if setting not in self.settings:
            raise unknown("task", setting, self.settings)
        return [setting]

    def load(self) -> list[Document]:
        return read_documents(self.files())[: self.config.limit]

    async def play(self, case: Document, chat: Chat) -> None:
        draft = _DialogueWriter(case.text, chat)
        ways = {"expansion": draft.expand, "refinement": draft.refine, "follow-up": draft.follow_up}
        await ways[chat.setting]()

    async def grade(self, case: Document, transcript: Transcript, ask: Ask) -> list[Score]:
        return [Score(task=case.task, case=case.id, value=1.0, reason="It was written.")]


class _DialogueWriter:
    def __init__(self, document: str, chat: Chat) -> None:
        self._document, self._chat = document, chat

    async def expand(self) -> None:
        for task in self._shuffled([*_EXPANSION, "short-qa"]):
            await self._begin(task, _EXPANSION.get(task), _SHORT_QUESTION)

    async def refine(self) -> None:
        for task in self._shuffled([*_REFINEMENT, "qa"]):
            so_far = [await self._begin(task, _REFINEMENT.get(task), _OPEN_QUESTION)]
            for _ in range(AMENDMENTS):
                brief = _AMEND.format(numbered(so_far))
                new = await self._write(brief, "rationale", "amendment", "merged", "answer")
                so_far.append(new["amendment"])
                notes = _TaskNotes(task, new["merged"], new["rationale"])
                await self._chat.insert(new["amendment"], new["answer"], notes=notes)

    async def follow_up(self) -> None:
        first = await self._write(_OPEN_QUESTION, "question", "answer")
        exchanges = [first]
        await self._chat.insert(with_document(self._document, first["question"]), first["answer"])
        while len(exchanges) < OPENING_EXCHANGES + FOLLOW_UPS:
            said = (f"User: {old['question']}\nAssistant: {old['answer']}" for old in exchanges)
            new = await self._write(_CONTINUE.format("\n\n".join(said)), "question", "answer")
            exchanges.append(new)
            await self._chat.insert(new["question"], new["answer"])

    async def _begin(self, task: str, instruction: str | None, for_a_question: str) -> str:
        """Writes a task's first turn, and returns its instruction: by default a new question."""
        if instruction:
            written = await self._write(_ANSWER.format(instruction), "answer")
        else:
            written = await self._write(for_a_question, "question", "answer")
            instruction = f"Answer from the content: {written['question']}"
        await self._chat.insert(instruction, written["answer"], notes=_TaskNotes(task))
        return instruction

    async def _write(self, brief: str, *fields: str) -> dict[str, str]:
        shown = f"<document>\n{self._document}\n</document>\n\n{brief}"
        return await author.write(self._chat.ask, shown, fields)

    def _shuffled(self, tasks: Iterable[str]) -> list[str]:
        return sorted(tasks, key=lambda _: self._chat.random.random())


def to_records(document: Document, draft: Transcript) -> Iterator[Record]:
    if draft.setting == "follow-up":
        conv = list(itertools.starmap(_follow_up_turn, enumerate(draft.turns, 1)))
        yield {"id": document.id, "form": "follow-up", "conv": conv}
        return
    by_task = itertools.groupby(draft.turns, lambda turn: turn.read_notes(_TaskNotes).task)
    tasks = {f"{document.id}_{task}": list(turns) for task, turns in by_task}
    if draft.setting == "expansion":
        conv = [turn for name, turns in tasks.items() for turn in _turns(name, turns)]
        yield _record(document.id, "expansion", document, conv)
    else:
        yield from _refinements(document, tasks)


def _refinements(document: Document, tasks: dict[str, list[Turn]]) -> Iterator[Record]:
    """Dialogues of two tasks, and then a single-turn twin of each amendment.

    Each task comes first once, and second once. Twin k is the merged instruction of step k+1.
    """
    names = list(tasks)
    for first, second in zip(names, [*names[1:], names[0]], strict=True):
        change, *rest = _turns(second, tasks[second])
        change["user"] = f"{_NEW_TASK} {change['user']}"
        name = first + second.removeprefix(document.id)
        yield _record(name, "refinement", document, [*_turns(first, tasks[first]), change, *rest])
    for name, (_, *amendments) in tasks.items():
        for number, turn in enumerate(amendments, 1):
            twin = _turn(f"{name}_{number}", turn.read_notes(_TaskNotes).merged, turn.reply)
            yield _record(twin["id"], "refinement", document, [twin])


def _turns(name: str, turns: Sequence[Turn]) -> Iterator[Record]:
    for step, turn in enumerate(turns, 1):
        record = _turn(f"{name}_{step}", turn.user, turn.reply)
        rationale = turn.read_notes(_TaskNotes).rationale
        yield record | {"rationale": rationale} if rationale else record


def _follow_up_turn(number: int, turn: Turn) -> Record:
    asked = number > OPENING_EXCHANGES
    return {"id": str(number), "user": turn.user, "sys": turn.reply, "do_inference": asked}


def _turn(name: str, instruction: str, gold: str) -> Record:
    return {"id": name, "user": instruction, "inst": instruction, "sys": gold, "do_inference": True}


def _record(name: str, form: str, document: Document, conv: Sequence[Record]) -> Record:
    opening = conv[0] | {"user": with_document(document.text, conv[0]["user"])}
    return {"id": name, "form": form, "conv": [opening, *conv[1:]]}
