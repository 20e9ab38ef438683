"""Any question with a typed answer, as `manyturn shard` writes them."""

from collections.abc import Mapping
from typing import ClassVar

from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.model import Ask
from manyturn.graders.answers import check
from manyturn.graders.answers.closed import lettered
from manyturn.graders.answers.conclusion import Asked
from manyturn.graders.answers.key import AnswerType, Key, make_key
from manyturn.graders.answers.notation import plain_notation
from manyturn.suites.sharded.task import Grading, Reading, Task, Text, attempt_if, unanswered
from manyturn.suites.sharded.tasks.math import read_math


class QuestionTask(Task, frozen=True, kw_only=True):
    question: Text
    answer: Text
    answer_type: AnswerType | None = None
    choices: tuple[str, ...] = ()

    name = "question"
    version = check.VERSION
    answer_form = "the final answer to the question"
    quoted = True
    prompts: ClassVar = {
        "system": "Answer the question once you know enough. Reason briefly, and end with a line "
        'that starts with "Answer:" and gives $form.',
        "full": "$question\n\n$options",
        "concat": "$shards\n\n$options",
        "first": "$shards\n\n$options",
    }

    def __post_init__(self) -> None:
        Task.__post_init__(self)
        _ = self.key

    @property
    def key(self) -> Key:
        return make_key(self.answer, self.choices, self.answer_type)

    @property
    def guessable(self) -> bool:
        return self.key.type in ("yes-no", "choice", "kinship")

    def values(self) -> Mapping[str, str]:
        form = check.FORMS[self.key.type].wording
        return {"question": self.question, "options": lettered(self.choices), "form": form}

    def gold_reply(self) -> str:
        return f"Answer: {self.key.text}"

    def read(self, reply: str) -> Reading:
        stated = check.stated_answer(self.key.type, reply, self.asked)
        if self.key.type != "number":
            return attempt_if(stated, reply)
        # `read_math` tells an attempt from a mention, but drops a unit or the rest of a formula.
        reading = read_math(plain_notation(reply), self.shards[0].text, self.question)
        if reading.answer is None:
            return reading
        return replace(reading, answer=stated) if stated else Reading(unanswered(reply), sure=False)

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict:
        return await check.check_answer(self.key, f"Answer: {answer}", self.asked, "strict", ask)

    @property
    def asked(self) -> Asked:
        return Asked(self.shards[0].text, self.question, self.choices)
