"""Seeded dialogues that rules can grade, so that the suite needs no download and no judge."""

from manyturn.core.config import Config
from manyturn.core.errors import InputError
from manyturn.core.hashing import seeded
from manyturn.suites.dialogues.dialogue import Dialogue, DialogueStep
from manyturn.suites.dialogues.generators import classification, instruction, refinement
from manyturn.suites.dialogues.settings import DialoguesOptions

TASKS = ("recollection", "refinement")
# Enough recollection dialogues to meet each standing instruction once.
BY_DEFAULT = 20
_ONE_CLASSIFICATION_IN = 4
_DOCUMENTS_FOR_EACH_LABEL = 8


def generate(config: Config, options: DialoguesOptions) -> list[Dialogue]:
    """The dialogues. Number n is the same whatever the count, so a larger limit extends a run."""
    if other := [task for task in config.tasks if task not in TASKS]:
        raise InputError(
            f"The task {other[0]} has no generator. Pass --data, such as the published set "
            "(`manyturn data list`) or dialogues from `manyturn author`."
        )
    return [
        _dialogue(task, number, config.seed, options.turns)
        for task in config.tasks or TASKS
        for number in range(config.limit or BY_DEFAULT)
    ]


def labelled_documents(seed: int) -> list[DialogueStep]:
    random = seeded(seed, "labelled documents")
    labels = classification.LABELS * _DOCUMENTS_FOR_EACH_LABEL
    return [DialogueStep(user=classification.document(name, random), gold=name) for name in labels]


def _dialogue(task: str, number: int, seed: int, turns: int) -> Dialogue:
    random = seeded(seed, task, number)
    if task == "refinement":
        return refinement.generate(number + 1, random)
    rounds, place = divmod(number, _ONE_CLASSIFICATION_IN)
    if place == 0:
        return classification.generate(rounds + 1, turns, random)
    return instruction.generate(number - rounds, turns, random)
