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
    with_document,
)
from manyturn.suites.filler import SMALL_TALK


def with_twins(cases: Sequence[Dialogue]) -> list[Dialogue]:
    """Adds twins for each form that has none, and points the label ablations at theirs."""
    given = {case.form for case in cases if case.setting == SINGLE}
    dialogues = [it for it in cases if it.setting != SINGLE and not _is_label_ablation(it)]
    twins = {case.id: case for case in cases if case.setting == SINGLE}
    for twin in (twin for it in dialogues if it.form not in given for twin in build_twins(it)):
        if twins.setdefault(twin.id, twin).document != twin.document:
            raise InputError(
                f"Dialogues about two documents share the turn ids behind {twin.id!r}. "
                "Start each turn's id with a name for its document."
            )
    ablations = [_pointed(case, twins) for case in cases if _is_label_ablation(case)]
    return [*dialogues, *ablations, *twins.values()]


def build_twins(dialogue: Dialogue) -> Iterator[Dialogue]:
    for index, step in enumerate(dialogue.steps):
        if step.scored and (alone := _alone(dialogue, index)):
            yield replace(dialogue, id=step.twin, setting=SINGLE, steps=(replace(alone, part=1),))


def instructions_so_far(dialogue: Dialogue, index: int) -> list[str]:
    """Those of a refinement's current task, up to and including this step's."""
    part = dialogue.steps[index].part
    return [it.instruction for it in dialogue.steps[: index + 1] if it.scored and it.part == part]


def numbered(items: Sequence[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))


def _alone(dialogue: Dialogue, index: int) -> DialogueStep | None:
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


def _is_label_ablation(case: Dialogue) -> bool:
    return case.setting.startswith("labels")


def _pointed(case: Dialogue, twins: dict[str, Dialogue]) -> Dialogue:
    """Its record names no dialogue, so its twin is the one that shows the same document."""
    *history, target = case.steps
    document = target.user.strip()
    candidates = (it for it in twins.values() if it.form == "classification")
    twin = next((it for it in candidates if document in it.steps[-1].user), None)
    if twin is None:
        alone = replace(target, twin=f"classification/{case.cluster.replace(' ', '-')}")
        twin = next(build_twins(replace(case, steps=(alone,))))
        twins[twin.id] = twin
    return replace(case, steps=(*history, replace(target, twin=twin.id)))


_TARGET_POSITIONS = (5, 10)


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
        history = [
            DialogueStep(
                user=it.user, gold=_shown_label(setting, it, dialogue, random), scored=False
            )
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
        DialogueStep(user=user, gold=reply, scored=False, kind="filler")
        for user, reply in shuffled[: int(turns)]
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
    if setting in ("labels@diverse", "labels@same"):
        others = [step for step in others if _label(step) != _label(target)]
    if not others:
        raise InputError(f"The setting {setting} needs documents of two or more labels. Add some.")
    if setting == "labels@same":
        label = random.choice(sorted(set(map(_label, others))))
        return [step for step in others if _label(step) == label]
    return others


def _shown_label(setting: str, step: DialogueStep, dialogue: Dialogue, random: Random) -> str:
    if setting != "labels@wrong":
        return step.gold
    return random.choice([label for label in dialogue.labels if label.lower() != _label(step)])


def _label(step: DialogueStep) -> str:
    return step.gold.strip().lower()
