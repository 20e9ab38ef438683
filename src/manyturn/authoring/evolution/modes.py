"""The eight modes: what each rewrites, what must become of the answer, and its brief."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from manyturn.suites.questions.question import REWRITING, Question, chain, lineage

_ABOUT_IT = (
    "The new question must keep every detail and condition of the old one, and must not give away "
    "its answer."
)


class Mode(NamedTuple):
    rewrites: Literal["question", "context"]
    answer: Literal["holds", "changes", "follows", "explains"]
    """It `follows` from the new question, or `explains` how to answer the old one."""
    brief: str
    needs_context: bool = True


MODES = {
    "alternative": Mode(
        "question",
        "follows",
        "Write a new question about another aspect of the same context. It takes about as many "
        "steps as the old one, is no easier, and has a different answer.",
    ),
    "complex": Mode(
        "question",
        "follows",
        "Write a new question that takes more steps of reasoning than the old one. It may add "
        "conditions of its own, and must have exactly one right answer.",
        needs_context=False,
    ),
    "paraphrase": Mode(
        "context",
        "holds",
        "Reword the context, so that it reads well and is about as long. Keep every fact, name and "
        "number. Do not summarise, explain or work anything out.",
    ),
    "addnoise": Mode(
        "context",
        "holds",
        "Weave irrelevant facts into the sentences that matter, of the kind that the context "
        "already has, such as other amounts or other people and their relations. Keep every fact "
        "that is there. The answer must stay as it is.",
    ),
    "reversepolar": Mode(
        "context",
        "changes",
        "Alter only the key details of the context, so that the same question has a different "
        "answer. The context must not contradict itself.",
    ),
    "planning": Mode(
        "question",
        "explains",
        "Write a question that asks for $scope of solving the old question, and answer it in "
        f"words, step by step. {_ABOUT_IT}",
        needs_context=False,
    ),
    "knowledge": Mode(
        "question",
        "explains",
        "Write a question that asks which unstated facts or rules are needed to answer the old "
        f"question. Its answer lists them all. {_ABOUT_IT}",
        needs_context=False,
    ),
    "retrieval": Mode(
        "question",
        "explains",
        "Write a question that asks which parts of the context are needed to answer the old "
        f"question. Its answer gives them all, and nothing from elsewhere. {_ABOUT_IT}",
    ),
}
PLANNING_SCOPES = ("the whole plan", "the first step", "the second step")


def applies(setting: str, seed: Question) -> bool:
    return bool(seed.context) or not any(MODES[it].needs_context for it in lineage(setting))


def chains(setting: str, rounds: int, among: Sequence[str]) -> Iterator[str]:
    """Each stage of the setting, and then one more a round: the next of `among`, in a ring."""
    modes = lineage(setting)
    ring = [it for it in REWRITING if it in among or it == modes[-1]]
    while len(modes) < rounds and modes[-1] in ring:
        modes.append(ring[(ring.index(modes[-1]) + 1) % len(ring)])
    return (chain(*modes[:length]) for length in range(1, len(modes) + 1))
