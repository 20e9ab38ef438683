"""The variants that are built from a dialogue: its single-turn twins, and the paper's ablations."""

from collections.abc import Iterator, Sequence
from random import Random

from msgspec.structs import replace

from manyturn.core.errors import InputError
from manyturn.core.hashing import seeded
from manyturn.suites.dialogues.dialogue import (
    ACKNOWLEDGED,
    SINGLE,
    Dialogue,
    DialogueStep,
    cluster_of,
    is_label_ablation,
    with_document,
)
from manyturn.suites.filler import SMALL_TALK
from manyturn.suites.pools import shuffled

_TARGET_POSITIONS = (5, 10)
_OF_OTHER_CLASSES = ("labels@diverse", "labels@same")
"""The ablations whose history has no document of the target's class."""


def with_twins(cases: Sequence[Dialogue]) -> list[Dialogue]:
    """Adds twins for each form that has none, and points the label ablations at theirs."""
    twins = {case.id: case for case in cases if case.setting == SINGLE}
    given = {twin.form for twin in twins.values()}
    others = [case for case in cases if case.setting != SINGLE]
    dialogues = [case for case in others if not is_label_ablation(case.setting)]
    built = (twin for case in dialogues if case.form not in given for twin in _build_twins(case))
    for twin in built:
        if twins.setdefault(twin.id, twin).document != twin.document:
            raise InputError(
                f"Dialogues about two documents share the turn ids behind {twin.id!r}. "
                "Start each turn's id with a name for its document."
            )
    ablations = [_linked_to_twin(case, twins) for case in others if is_label_ablation(case.setting)]
    return [*dialogues, *ablations, *twins.values()]


def _build_twins(dialogue: Dialogue) -> Iterator[Dialogue]:
    for index, step in enumerate(dialogue.steps):
        if step.scored and (alone := _as_one_message(dialogue, index)):
            yield replace(dialogue, id=step.twin, setting=SINGLE, steps=(replace(alone, part=1),))


def instructions_so_far(dialogue: Dialogue, index: int) -> list[str]:
    """The instructions of a refinement's current task, up to and including this step's."""
    steps = dialogue.steps[: index + 1]
    return [step.instruction for step in steps if step.scored and step.part == steps[-1].part]


def numbered(items: Sequence[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))


def _as_one_message(dialogue: Dialogue, index: int) -> DialogueStep | None:
    """A step as one message that holds all that it needs, if there can be such a message."""
    step, opener = dialogue.steps[index], dialogue.steps[0]
    match dialogue.form:
        case "classification":
            return replace(
                step,
                user=f"Classify the document as one of: {', '.join(dialogue.labels)}. "
                f"Give the label and nothing else.\n\nDocument: {step.user}",
            )
        case "instruction" if not opener.scored:
            return replace(step, user=f"{opener.user}\n\n{step.user}")
        case "expansion":
            return replace(step, user=with_document(dialogue.document, step.instruction))
        case "refinement":
            base, *amendments = instructions_so_far(dialogue, index)
            lead = "Also follow all of these. Where two conflict, the later one holds."
            merged = f"{base}\n{lead}\n{numbered(amendments)}"
            whole = with_document(dialogue.document, merged)
            return replace(step, user=whole, instruction=merged) if amendments else None
    return None


def _linked_to_twin(case: Dialogue, twins: dict[str, Dialogue]) -> Dialogue:
    """A label ablation, linked to the twin with the same document. Its record names no twin."""
    *history, target = case.steps
    document = target.user.strip()
    candidates = (twin for twin in twins.values() if twin.form == "classification")
    twin = next((twin for twin in candidates if document in twin.steps[-1].user), None)
    if twin is None:
        alone = replace(target, twin=f"classification/{case.cluster.replace(' ', '-')}")
        twin = next(_build_twins(replace(case, steps=(alone,))))
        twins[twin.id] = twin
    return replace(case, steps=(*history, replace(target, twin=twin.id)))


def with_labels(
    dialogue: Dialogue, setting: str, pool: Sequence[DialogueStep], seed: int
) -> Iterator[Dialogue]:
    """A dialogue for each document, which comes 5th or 10th after others drawn from `pool`."""
    openers = [step for step in dialogue.steps[:1] if not step.scored]
    for number, target in enumerate(dialogue.scored()):
        # The seed leaves out the setting, so `true` and `wrong` show the same documents.
        random = seeded(seed, target.twin)
        earlier = _TARGET_POSITIONS[number % 2] - 1
        drawn = random.choices(_eligible(setting, target, pool, random), k=earlier)
        history = [_as_history(step, setting, dialogue, random) for step in drawn]
        yield replace(
            dialogue,
            id=f"{setting}/{target.twin}",
            setting=setting,
            steps=(*openers, *history, target),
            cluster=cluster_of(target.user),
        )


def leaks_target(case: Dialogue) -> bool:
    """Whether a label ablation's history holds what its design excludes."""
    if not is_label_ablation(case.setting):
        return False
    *history, target = case.steps
    other_classes_only = case.setting in _OF_OTHER_CLASSES
    return any(
        step.user == target.user or (other_classes_only and _label(step) == _label(target))
        for step in history
    )


def with_distractions(dialogue: Dialogue, setting: str, seed: int) -> Dialogue:
    """A copy with irrelevant turns in front, or between the material and the turns that use it."""
    place, _, turns = setting.partition("@")
    # Shuffling all of it makes a longer distraction begin with the shorter one.
    small_talk = shuffled(seeded(seed, dialogue.id), SMALL_TALK)
    filler = [
        DialogueStep(user=user, gold=reply, scored=False, kind="filler")
        for user, reply in small_talk[: int(turns)]
    ]
    steps = [step for step in dialogue.steps if step.part == 1]
    before, after = ([], steps) if place == "front" else _material_and_rest(dialogue, steps)
    return replace(
        dialogue, id=f"{setting}/{dialogue.id}", setting=setting, steps=(*before, *filler, *after)
    )


def _material_and_rest(
    dialogue: Dialogue, steps: list[DialogueStep]
) -> tuple[list[DialogueStep], list[DialogueStep]]:
    first, *rest = steps
    if dialogue.document and first.scored:
        user = f"Content: {dialogue.document}\n\nI will ask about this later."
        material = DialogueStep(user=user, gold=ACKNOWLEDGED, scored=False, kind="fact")
        return [material], [replace(first, user=first.instruction), *rest]
    opening = next(index for index, step in enumerate(steps) if step.scored) or 1
    return steps[:opening], steps[opening:]


def _eligible(
    setting: str, target: DialogueStep, pool: Sequence[DialogueStep], random: Random
) -> list[DialogueStep]:
    others = [step for step in pool if step.user != target.user]
    if setting in _OF_OTHER_CLASSES:
        others = [step for step in others if _label(step) != _label(target)]
    if not others:
        raise InputError(f"The setting {setting} needs documents of two or more labels. Add some.")
    if setting == "labels@same":
        label = random.choice(sorted(set(map(_label, others))))
        return [step for step in others if _label(step) == label]
    return others


def _as_history(step: DialogueStep, setting: str, case: Dialogue, random: Random) -> DialogueStep:
    wrong = [label for label in case.labels if label.lower() != _label(step)]
    shown = random.choice(wrong) if setting == "labels@wrong" else step.gold
    return DialogueStep(user=step.user, gold=shown, scored=False)


def _label(step: DialogueStep) -> str:
    return step.gold.strip().lower()
