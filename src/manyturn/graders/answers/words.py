"""Finds the part of a reply that gives an answer in words. It never sees the key."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from manyturn.graders import prose
from manyturn.graders.answers import conclusion
from manyturn.graders.answers.conclusion import MOST_SENTENCES, Asked, last_sentences
from manyturn.graders.answers.terms import content, plain_words
from manyturn.graders.numbers import untypeset
from manyturn.graders.prose import keywords, phrases

ALIAS = "|"
LONGEST_BY_RULE = 8
"""The most words in a key that rules may fail a reply on. A longer key has too many paraphrases."""
LONGEST_ANSWER = 2000

_ALIAS = re.compile(r"((?:\([^()|]{0,80}\|[^()|]{0,80}\)|[^|])*+)\|")
_OPENING = 3
"""How many sentences may pass before a reply names its answer."""
_ITEM_WORDS = 4
_CONTRAST = re.compile(r", (?:but|while|and (?:later|then|now)) ")
_PREAMBLE = phrases(
    r"\W*(?:(?:sure|certainly|of course|ok(?:ay)?|well|hmm+|hello|hi|this is \w+"
    r"|(?:that['’]s an? |what an? )?\w+ question)\W*$|let(?: me|['’]s| us)\b)"
)
_ANOTHER_GUESS = phrases(
    r"\W*(?:or|alternatively|maybe|perhaps|possibly)\b",
    r".{0,30}\b(?:it|that|answer) (?:could|might|may) (?:also |equally |just as well )?be\b",
)


class Stated(NamedTuple):
    text: str
    final: bool
    """Whether it is announced as the answer, or is all that the reply says."""


def aliases(key: str) -> list[str]:
    """The key's alternatives, split at "|". The bars in "|x|" and "P(A|B)" do not split it."""
    pieces = [piece.strip() for piece in _ALIAS.findall(key + ALIAS)]
    return pieces if all(pieces) else [key]


def read_words(reply: str, asked: Asked) -> list[str]:
    return list(filter(None, [stated_words(reply, asked.question).text]))


def stated_words(reply: str, question: str) -> Stated:
    """The announced answer, or else the sentences that take up the question."""
    text = untypeset(conclusion.unretracted(reply)).strip()
    announced, corrected = _announced(text)
    said = _with_lists_joined(last_sentences(announced or text))
    chosen = corrected or _answering(said, question)
    found = _relevant_clause(" ".join(chosen), question)
    final = not corrected and found == " ".join(said)
    found = found.removesuffix("</answer>").strip("*_ ")
    found = found if "{" in found else found.rstrip("} ")
    return Stated(found[:LONGEST_ANSWER], final and len(found) <= LONGEST_ANSWER)


def _announced(text: str) -> tuple[str, list[str]]:
    """The last announced answer up to the end of its paragraph, and a later correction of it."""
    lines = text.splitlines()
    for at in reversed(range(len(lines))):
        later = "\n".join(lines[at + 1 : at + 1 + MOST_SENTENCES])
        heading = lines[at].strip("#*: ").lower() in ("answer", "final answer")
        rest = conclusion.announced(lines[at]).strip("*_ ")
        if rest or heading or (later and lines[at].rstrip("* ").lower().endswith("answer is:")):
            # After "Answer: Paris", a blank line ends the answer. After a heading it does not.
            listed = takewhile(_is_item, (later if rest else later.strip("\n")).split("\n"))
            body = "\n".join([rest, *listed]).strip() or later.strip().partition("\n\n")[0]
            return body, list(filter(prose.CORRECTS.match, last_sentences(later)))[-1:]
    return "", []


def _is_item(line: str) -> bool:
    return 0 < len(line.split()) <= _ITEM_WORDS and ":" not in line


def _with_lists_joined(said: Sequence[str]) -> list[str]:
    """The sentences, with each run of list items as one, and each further guess with the last."""
    joined: list[str] = []
    listing = False
    for sentence in said:
        if _PREAMBLE.match(sentence) and len(said) > 1:
            continue
        item = _is_item(sentence.rpartition(":")[2])
        if joined and _ANOTHER_GUESS.match(sentence):
            joined[-1] += f" Or {sentence.removeprefix('Or ')}"
        elif listing and item and ":" not in sentence and not prose.CORRECTS.match(sentence):
            joined[-1] += f"{'' if joined[-1].endswith(('.', '?', '!')) else ','} {sentence}"
        else:
            joined.append(sentence)
        listing = item
    return joined


def _answering(said: Sequence[str], question: str) -> list[str]:
    """A late correction or conclusion, or else the opening and the sentence most on the topic."""
    said = [sentence for sentence in said if not prose.is_aside(sentence)] or said
    if len(said) < 2:
        return list(said)
    topic = content(plain_words(question))
    worded = {sentence: plain_words(sentence[:LONGEST_ANSWER]) for sentence in said}
    overlap = {sentence: len(topic & content(words)) for sentence, words in worded.items()}

    def has_name(sentence: str) -> bool:
        words = worded[sentence]
        if len(words) > _ITEM_WORDS:  # A whole sentence opens with a capital anyway.
            words = words[1:]
        return bool(content([word for word in words if word.written[0].isupper()]) - topic)

    for sentence in reversed(said[1:]):
        concludes = prose.CONCLUDES.match(sentence) and (has_name(sentence) or overlap[sentence])
        if concludes or prose.CORRECTS.match(sentence):
            return [sentence]
    fresh = [sentence for sentence in said if content(worded[sentence]) - topic] or said
    first, best = fresh[0], max(fresh, key=overlap.__getitem__)
    if not overlap[first] and not _is_item(first) and overlap[best] * 2 > len(topic):
        return [best]
    named = next(filter(has_name, fresh[:_OPENING]), first)
    left = topic - content(worded[first])
    rest = next((later for later in fresh[:_OPENING] if left & content(worded[later])), first)
    return [sentence for sentence in worded if sentence in (said[0], first, named, best, rest)]


def _relevant_clause(said: str, question: str) -> str:
    """The one clause that addresses the question, in a text like "born in X, but lives in Y"."""
    topic = keywords(" ".join(filter(str.islower, question.split())))
    clauses = [clause for clause in _CONTRAST.split(said) if topic & keywords(clause)]
    return clauses[0] if len(clauses) == 1 else said
