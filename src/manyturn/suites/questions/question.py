"""A question with its key: a seed, or what some chain of operations made of one."""

from msgspec import field
from msgspec.structs import replace

from manyturn.core.case import Case, Score
from manyturn.core.config import Options
from manyturn.graders.answers.conclusion import Asked
from manyturn.graders.answers.key import AnswerType, Key


class ReadingOptions(Options, frozen=True, kw_only=True):
    """The options of every command that reads a file of questions."""

    columns: dict[str, str] = field(default_factory=dict)
    """The file's own name for `question`, `answer`, `context`, `choices` or `id`."""
    answer_type: AnswerType | None = None


class QuestionsOptions(ReadingOptions, frozen=True, kw_only=True):
    worked_examples: bool = False


ORIGINAL = "original"
REWRITING = ("alternative", "complex", "paraphrase", "addnoise", "reversepolar")
SUB_ABILITIES = ("planning", "knowledge", "retrieval")
MODES = (*REWRITING, *SUB_ABILITIES)
MOST_ROUNDS = 5
_THEN = "+"


class Question(Case, frozen=True, kw_only=True, omit_defaults=True):
    seed: str
    """The id of the original question. For an original, this is its own id."""
    setting: str = ORIGINAL
    context: str = ""
    question: str
    key: Key
    option: str = ""
    """A wrong answer."""
    working: str = ""
    """The worked solution, where the file has one."""
    facts: tuple[str, ...] = ()
    """The facts that a question with no context relies on, where the file lists them."""

    @property
    def two_way(self) -> bool:
        """Whether the question is asked as a choice between its answer and its wrong option."""
        return last_mode(self.setting) in SUB_ABILITIES

    @property
    def asked(self) -> Asked:
        return Asked(self.question, self.context, self.key.choices)

    def askings(self) -> list[Key]:
        """A key for each time that the question is asked. A two-way one is asked in both orders."""
        if not self.two_way:
            return [self.key]
        pair = (self.key.text, self.option)
        return [Key("choice", "A", pair), Key("choice", "B", pair[::-1])]

    def unscored(self, cause: str) -> list[Score]:
        (blank,) = Case.unscored(self, cause)
        return [replace(blank, cluster=self.seed, twin=self.seed)]


def lineage(setting: str) -> list[str]:
    """The modes in a setting such as `complex+addnoise`, in the order that they were applied."""
    return setting.split(_THEN)


def last_mode(setting: str) -> str:
    return lineage(setting)[-1]


def chain(*modes: str) -> str:
    return _THEN.join(modes)


def parent_of(setting: str) -> str:
    return setting.rpartition(_THEN)[0] or ORIGINAL


def is_chain(setting: str) -> bool:
    """Whether the modes can follow one another. A sub-ability item cannot be rewritten further."""
    *earlier, last = lineage(setting)
    return last in MODES and set(earlier) <= set(REWRITING) and len(earlier) < MOST_ROUNDS


def in_order(setting: str) -> tuple[int, list[int]]:
    return len(modes := lineage(setting)), [(ORIGINAL, *MODES).index(mode) for mode in modes]
