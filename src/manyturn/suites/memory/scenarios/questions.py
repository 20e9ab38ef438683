"""The user's own questions, as `manyturn compose` writes them, with their facts told far apart."""

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from manyturn.core.case import Verdict
from manyturn.core.config import Text
from manyturn.files.records import is_rejected, read_records
from manyturn.files.shapes import convert
from manyturn.graders.answers import check
from manyturn.graders.answers.conclusion import Asked
from manyturn.graders.answers.key import AnswerType, Key, make_key
from manyturn.suites.memory.scenario import INTEGRATION, Hearing, Scenario
from manyturn.suites.memory.script import MemoryTest, Script, fact, question, quiz


class Composed(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: Text
    statements: Annotated[list[Text], Meta(min_length=1, max_length=1000)]
    question: Text
    answer: Text
    answer_type: AnswerType | None = None
    choices: tuple[str, ...] = ()


class ComposedQuestion(Scenario, frozen=True, kw_only=True):
    name = "questions"
    skill = INTEGRATION
    version = check.VERSION
    at_once = 4

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        key, turn = msgspec.convert(script.expected, Key), hearing.questions[-1]
        told = " ".join(line.text for line in script.lines[:-1])
        asked = Asked(turn.user, told)
        return await check.check_answer(key, turn.reply, asked, "strict", hearing.ask)


def read_composed(path: Path) -> list[MemoryTest]:
    tests = []
    for record, origin in read_records(path):
        if is_rejected(record):
            continue
        written = convert(record, Composed, origin)
        try:
            key = make_key(written.answer, written.choices, written.answer_type)
        except ValueError as error:
            raise origin.error(f"{error}. Mend it.") from None
        asked = question(written.question, f"Answer: {key.text}")
        lines = quiz(list(map(fact, written.statements)), [asked])
        script = Script(lines, msgspec.json.decode(msgspec.json.encode(key)))
        tests.append(
            MemoryTest(id=written.id, task=ComposedQuestion.name, script=script, arguments={})
        )
    return tests
