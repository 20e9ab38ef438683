"""Words that turn the word beside them into something else: an ex-wife is not a wife.

Words that only describe, as in "elder sister" or "light-blue", are not among them.
"""

import re

from manyturn.graders.prose import phrases

NO_LONGER = frozenset("ex former erstwhile onetime retired divorced".split())
"""What these qualify was once true, so it may answer a question about the past."""

_WORDS = (
    "|".join(sorted(NO_LONGER)),
    r"future|prospective|aspiring|(?:would|soon[- ]to)[- ]be|wannabe|trainee|apprentice",
    r"non|anti|pseudo|quasi|semi|fake|faux|mock|imitation|pretend|imaginary|honorary",
    r"step|half|foster|surrogate|vice|deputy|assistant",
)
# With no hyphen these are ordinary words: "a great aunt" may be a fine one.
_PREFIXES = "un|pre|post|sub|great|grand|god|co|counter|near"

BEFORE = rf"\b(?:{'|'.join(_WORDS)}|(?:{_PREFIXES})(?=-))"
"""A pattern for a qualifier that stands before its word, after which comes a space or a hyphen."""
AFTER = (
    r"(?:[- ]in[- ]laws?| by marriage|-in-(?:training|waiting)|-to-be| to be(?=[.,;]|$)|[- ]elect"
    r"|-(?:free|less)| free(?=[.,;]|$))\b"
)

_ENDS_WITH_ONE = phrases(rf"({BEFORE})([- ])$")
_OPENS_WITH_ONE = phrases(AFTER)
_HYPHEN = re.compile(r"[\u2010\u2011]|(?<=[a-z])–(?=[a-z])")
_LONGEST = 20


def plain_hyphens(text: str) -> str:
    return _HYPHEN.sub("-", text)


def around(text: str, start: int, end: int) -> list[str]:
    """The qualifiers of the word `text[start:end]`, in lower case. "Her ex Tom" is still Tom."""
    before = _ENDS_WITH_ONE.search(text, max(0, start - _LONGEST), start)
    after = _OPENS_WITH_ONE.match(text, end)
    found = [after[0].strip("- ")] if after else []
    if before and (before[2] == "-" or text[start].islower()):
        found.append(before[1])
    return [qualifier.lower() for qualifier in found]
