"""Single-turn twins, for dialogues that came without them."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from manyturn.core.errors import InputError
from manyturn.suites.dialogues.dialogue import SINGLE, Dialogue, Step, with_document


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


def _alone(dialogue: Dialogue, index: int) -> Step | None:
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
