"""The eight modes of evolving a question, and the operations that need no model."""

import re
from collections.abc import Iterator, Sequence
from random import Random
from typing import Literal, NamedTuple

from msgspec.structs import replace

from manyturn.core.text import split_sentences
from manyturn.graders.answers.key import Key
from manyturn.graders.answers.quantities import same_quantity
from manyturn.graders.numbers import evaluate
from manyturn.graders.prose import keywords, phrases
from manyturn.suites.questions.question import REWRITING, Question, chain, lineage

_KEEP_THE_DETAILS = (
    "The new question must keep every detail and condition of the old one, and must not give away "
    "its answer."
)


class Mode(NamedTuple):
    rewrites: Literal["question", "context"]
    answer: Literal["holds", "changes", "follows", "explains"]
    """The answer holds, changes, follows from the new question, or explains the old question."""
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
        f"words, step by step. {_KEEP_THE_DETAILS}",
        needs_context=False,
    ),
    "knowledge": Mode(
        "question",
        "explains",
        "Write a question that asks which unstated facts or rules are needed to answer the old "
        f"question. Its answer lists them all. {_KEEP_THE_DETAILS}",
        needs_context=False,
    ),
    "retrieval": Mode(
        "question",
        "explains",
        "Write a question that asks which parts of the context are needed to answer the old "
        f"question. Its answer gives them all, and nothing from elsewhere. {_KEEP_THE_DETAILS}",
    ),
}
PLANNING_SCOPES = ("the whole plan", "the first step", "the second step")


def applies(setting: str, seed: Question) -> bool:
    return bool(seed.context) or not any(MODES[mode].needs_context for mode in lineage(setting))


def chains(setting: str, rounds: int, among: Sequence[str]) -> Iterator[str]:
    """Each stage of the setting's chain, lengthened to `rounds` by cycling through `among`."""
    modes = lineage(setting)
    ring = [mode for mode in REWRITING if mode in among or mode == modes[-1]]
    while len(modes) < rounds and modes[-1] in ring:
        modes.append(ring[(ring.index(modes[-1]) + 1) % len(ring)])
    return (chain(*modes[:length]) for length in range(1, len(modes) + 1))


_NOISE_SENTENCES = 2
# Asides are about things and never people, so that no "he" or "she" changes its meaning.
_ASIDES = (
    "A lighthouse on a distant cape has {} stairs.",
    "A comet was visible over Patagonia for {} nights.",
    "An observatory in the Andes owns {} telescopes.",
    "A glacier in Greenland has {} crevasses.",
    "A monastery in Bhutan keeps {} manuscripts.",
    "A viaduct in Portugal rests on {} arches.",
    "A pipe organ in Riga has {} pedals.",
    "An atoll in Micronesia is made of {} islets.",
    "A cavern in Slovenia holds {} stalactites.",
    "A tapestry in Bruges shows {} unicorns.",
    "A windmill in Jutland has stood through {} storms.",
    "An asteroid belt survey lists {} new craters.",
)
_LOOKS_BACK = phrases(r"\b(?:its?|they|them|their|th(?:is|at|ese|ose)|there|others?|same)\b")
_CALCULATION = re.compile(r"<<([^<>=]+)=([^<>=]+)>>")
_SWAPS = {"+": "-", "-": "+", "*": "/", "/": "*"}


def add_noise(item: Question, random: Random) -> Question | None:
    """The item with asides added, but never before a word like "they" that would refer to one."""
    topic = keywords(f"{item.context} {item.question} {' '.join(item.key.choices)}")
    asides = [aside for aside in _ASIDES if topic.isdisjoint(keywords(aside))]
    sentences = split_sentences(item.context)
    texts = [*sentences, item.question]
    places = [at for at, text in enumerate(texts) if not _LOOKS_BACK.search(text)]
    if len(asides) < _NOISE_SENTENCES:
        return None
    chosen = sorted(random.choices([0, *places], k=_NOISE_SENTENCES), reverse=True)
    context = item.context
    for at, aside in zip(chosen, random.sample(asides, _NOISE_SENTENCES), strict=True):
        end = _end_of(sentences[:at], context)
        parts = (context[:end], aside.format(random.randint(11, 97)), context[end:].lstrip())
        context = " ".join(filter(None, parts))
    return replace(item, context=context)


def plan_from_working(item: Question, random: Random) -> Question | None:
    """A planning item, from sums noted as `<<2*3=6>>`. Its wrong plan has one wrong operator."""
    sums = [(left.strip(), right) for left, right in _CALCULATION.findall(item.working)]
    try:
        sound = all(evaluate(left) == evaluate(right) for left, right in sums)
        if not (sums and sound and same_quantity(sums[-1][1], item.key.text)):
            return None
        last = sums[-1][0]
        wrong = re.sub(r"(?<=[\d) ])[-+*/]", lambda found: _SWAPS[found[0]], last, count=1)
        if evaluate(wrong) == evaluate(last):
            return None
    except ValueError:
        return None
    earlier = "".join(f"Work out {left} = {right}. " for left, right in sums[:-1])
    answer, option = (f"{earlier}The answer is {step}." for step in (last, wrong))
    question = f"Which plan leads to the answer of this question? {item.question}"
    return replace(item, question=question, key=Key("text", answer), option=option)


def _end_of(sentences: list[str], text: str) -> int:
    end = 0
    for sentence in sentences:
        end = text.index(sentence, end) + len(sentence)
    return end


OPERATIONS = {"addnoise": add_noise, "planning": plan_from_working}
"""The modes that need no model, since their answers are right by construction."""
