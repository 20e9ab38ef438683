"""Questions as memory tests: each fact is a statement of its own, to be told far from the rest."""

import msgspec

from manyturn.authoring.generator import Attempt, FromQuestions, Record
from manyturn.core.hashing import seeded
from manyturn.core.text import split_sentences
from manyturn.engine.chat import Chat
from manyturn.graders.answers.check import FORMS
from manyturn.graders.answers.closed import lettered
from manyturn.suites.memory.scenarios.questions import Composed
from manyturn.suites.questions.question import Question, ReadingOptions

_CONSONANTS, _VOWELS = "bdfgklmnprstvz", "aeiou"


class Composing(FromQuestions[Record]):
    name = "compose"
    made_type = Record
    settings = default_settings = ("statements",)
    baseline = settings[0]
    options_type = ReadingOptions

    def load(self) -> list[Question]:
        return self.with_facts()

    async def make(self, case: Question, chat: Chat) -> Attempt[Record]:
        name, key = _name_for(case.id), case.key
        asks = (
            f"Now the question of the {name} puzzle: {case.question}",
            lettered(key.choices),
            f'End with a line that starts with "Answer:" and gives {FORMS[key.type].wording}.',
        )
        test = Composed(
            id=case.id,
            statements=[f"For the {name} puzzle: {fact}" for fact in split_sentences(case.context)],
            question="\n".join(filter(None, asks)),
            answer=key.text,
            answer_type=key.type,
            choices=key.choices,
        )
        return Attempt(msgspec.to_builtins(test))


def _name_for(case: str) -> str:
    """A made-up word that tells a conversation's puzzles apart. A number could pass for a fact."""
    random = seeded(case)
    return "".join(random.choice(_CONSONANTS) + random.choice(_VOWELS) for _ in range(4)).title()
