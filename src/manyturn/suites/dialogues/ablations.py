"""The paper's two ablations, built from any dialogue."""

from collections.abc import Iterator, Sequence
from random import Random

from msgspec.structs import replace

from manyturn.core.errors import InputError
from manyturn.core.hashing import seeded
from manyturn.suites.dialogues.dialogue import ACKNOWLEDGED, Dialogue, Step, cluster_of
from manyturn.suites.small_talk import SMALL_TALK

_TARGET_POSITIONS = (5, 10)


def with_labels(
    dialogue: Dialogue, setting: str, pool: Sequence[Step], seed: int
) -> Iterator[Dialogue]:
    """A dialogue for each document, which comes 5th or 10th after others drawn from `pool`."""
    openers = [step for step in dialogue.steps[:1] if not step.scored]
    for number, target in enumerate(dialogue.scored()):
        # The seed leaves out the setting, so `true` and `wrong` show the same documents.
        random = seeded(seed, target.twin)
        earlier = _TARGET_POSITIONS[number % 2] - 1
        drawn = random.choices(_eligible(setting, target, pool, random), k=earlier)
        history = [
            Step(user=it.user, gold=_shown_label(setting, it, dialogue, random), scored=False)
            for it in drawn
        ]
        yield replace(
            dialogue,
            id=f"{setting}/{target.twin}",
            setting=setting,
            steps=(*openers, *history, target),
            cluster=cluster_of(target.user),
        )


def gives_itself_away(case: Dialogue) -> bool:
    """Whether a label ablation's history holds what its design excludes."""
    if not case.setting.startswith("labels"):
        return False
    *history, target = case.steps
    other_classes_only = case.setting in ("labels@diverse", "labels@same")
    return any(
        step.user == target.user or (other_classes_only and _label(step) == _label(target))
        for step in history
    )


def with_distractions(dialogue: Dialogue, setting: str, seed: int) -> Dialogue:
    """Irrelevant turns go first, or between the material and the turns that need it."""
    place, _, turns = setting.partition("@")
    # A shuffle, so that more turns only add to the same few.
    shuffled = seeded(seed, dialogue.id).sample(SMALL_TALK, len(SMALL_TALK))
    filler = [
        Step(user=user, gold=reply, scored=False, kind="filler")
        for user, reply in shuffled[: int(turns)]
    ]
    steps = [step for step in dialogue.steps if step.part == 1]
    before, after = ([], steps) if place == "front" else _material_and_rest(dialogue, steps)
    return replace(
        dialogue, id=f"{setting}/{dialogue.id}", setting=setting, steps=(*before, *filler, *after)
    )


def _material_and_rest(dialogue: Dialogue, steps: list[Step]) -> tuple[list[Step], list[Step]]:
    first, *rest = steps
    if dialogue.document and first.scored:
        user = f"Content: {dialogue.document}\n\nI will ask about this later."
        material = Step(user=user, gold=ACKNOWLEDGED, scored=False, kind="fact")
        return [material], [replace(first, user=first.instruction), *rest]
    opening = next(index for index, step in enumerate(steps) if step.scored) or 1
    return steps[:opening], steps[opening:]


def _eligible(setting: str, target: Step, pool: Sequence[Step], random: Random) -> list[Step]:
    others = [step for step in pool if step.user != target.user]
    if setting in ("labels@diverse", "labels@same"):
        others = [step for step in others if _label(step) != _label(target)]
    if not others:
        raise InputError(f"The setting {setting} needs documents of two or more labels. Add some.")
    if setting == "labels@same":
        label = random.choice(sorted(set(map(_label, others))))
        return [step for step in others if _label(step) == label]
    return others


def _shown_label(setting: str, step: Step, dialogue: Dialogue, random: Random) -> str:
    if setting != "labels@wrong":
        return step.gold
    return random.choice([label for label in dialogue.labels if label.lower() != _label(step)])


def _label(step: Step) -> str:
    return step.gold.strip().lower()
