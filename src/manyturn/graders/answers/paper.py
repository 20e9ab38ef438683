"""The rules of Benchmark Self-Evolving's own code, faults and all, for `--rules paper`."""

import re

from manyturn.graders.answers import kinship
from manyturn.graders.answers.key import Key

_NUMBER = re.compile(r"-?\d{1,30}(?:\.\d{1,30})?")
_SYNONYMS = {"yes": "correct", "no": "incorrect"}


def passes(key: Key, reply: str) -> bool | None:
    """None for a type of answer that the paper does not have."""
    match key.type:
        case "number" | "numbers" | "time":
            return _number(key.text, reply)
        case "yes-no":
            said = reply.lower()
            worded = said == key.text or re.search(rf"\b{key.text}[\s.,]", said)
            return bool(worded) or _SYNONYMS[key.text] in said
        case "kinship":
            return _relation(key.text, reply)
        case "choice":
            announced = re.search(r"answer(?: is:?|:) ([A-Z])\b", reply, re.IGNORECASE)
            first_sentence = re.split(r"\.|\n", reply.strip())[0]
            return announced[1] == key.text if announced else key.text in first_sentence.split()
    return None


def _number(key: str, reply: str) -> bool:
    """Either of the last two numbers will do. A key of zero is taken for a missing one."""
    expected, given = (
        list(map(float, _NUMBER.findall(it.replace(",", "")))) for it in (key, reply)
    )
    return any(want and abs(it - want) < 1e-4 for want in expected[-1:] for it in given[-2:])


def _relation(key: str, reply: str) -> bool:
    """Its prompt asks for "Conclusion:", where ours asks for "Answer:"."""
    marked = re.search(r"(?:Conclusion|Answer): (.*)\Z", reply.strip())
    if not marked:
        return False
    given, expected = kinship.relations(marked[1]), kinship.relations(key)
    return _within(given, expected) or _within(expected, given)


def _within(terms: list[str], others: list[str]) -> bool:
    return set(terms) <= {it for other in others for it in kinship.broadened(other)}
