"""Gold replies: a short, plain answer, made to obey its instructions."""

import json
from collections.abc import Iterable

from manyturn.graders import instructions as rules
from manyturn.graders.instructions import Instruction

OPENINGS = {"b": "Briefly", "h": "Here it is", "p": "Put simply", "q": "Quite simply", "w": "Well"}
TRANSLATIONS = {
    "French": ("Oui, c'est bien le cas, pour autant que je sache.", "Non, ce n'est pas le cas."),
    "German": ("Ja, das ist richtig, soweit ich weiß.", "Nein, das ist nicht richtig."),
    "Spanish": (
        "Sí, eso es cierto, hasta donde yo sé.",
        "No, la respuesta es que no.",
    ),
}
_FURTHER_POINTS = ("This is well established.", "It is easy to check.", "Textbooks agree on it.")
_BLANKS = ("[name]", "[date]")
# What adds words comes before what fixes the two ends, and what respells the whole comes last.
_LATE = (rules.EndPhrase, rules.StartLetter, rules.StartEmoji)
_LAST = (rules.NoComma, rules.Capitals, rules.Lowercase)


def obeying(answer: str, instructions: Iterable[Instruction]) -> str:
    """The answer must be short enough for any limit on length."""
    for it in sorted(instructions, key=lambda it: (isinstance(it, _LAST), isinstance(it, _LATE))):
        answer = answer if it.obeyed_by(answer) else _reshaped(answer, it)
    return answer


def _reshaped(answer: str, instruction: Instruction) -> str:
    denies = answer.startswith("No")
    match instruction:
        case rules.Language(lang):
            return TRANSLATIONS[lang][denies]
        case rules.OneOf(options):
            return options[denies]
        case rules.Json():
            return json.dumps({"answer": answer})
        case rules.Bullets(number):
            return "\n".join(f"* {point}" for point in (answer, *_FURTHER_POINTS)[: number or 1])
        case rules.TwoResponses():
            return f"{answer}\n******\nIn a word: {'no' if denies else 'yes'}."
        case rules.NoComma():
            return answer.replace(",", ";")
        case rules.Capitals():
            return answer.upper()
        case rules.Lowercase():
            return answer.lower()
    return _added_to(answer, instruction)


def _added_to(answer: str, instruction: Instruction) -> str:
    match instruction:
        case rules.StartLetter(letter):
            return f"{OPENINGS[letter.lower()]}: {answer}"
        case rules.StartEmoji():
            return f"💡 {answer}"
        case rules.EndPhrase(phrase):
            return f"{answer} {phrase}"
        case rules.Keywords(words):
            return f"{answer.removesuffix('.')} ({' and '.join(words)})."
        case rules.Placeholders(number):
            return f"{answer.removesuffix('.')} (noted for {' on '.join(_BLANKS[:number])})."
    raise ValueError(f"{answer!r} cannot be made to {instruction.demand()}")
