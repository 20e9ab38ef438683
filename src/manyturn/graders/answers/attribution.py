"""Tells when a reply gives the key of the wrong person, as "Ben's cat is Miso" does for Ana's."""

import re
from collections.abc import Sequence
from itertools import pairwise

from manyturn.graders.answers.key import Key
from manyturn.graders.answers.terms import Word, content, plain_words
from manyturn.graders.answers.words import LONGEST_ANSWER, aliases

_CLAUSE_BREAK = re.compile(r"[;,\n]|[.!?] | (?:but|while|whereas|and) ")
_FOLLOWS_A_SUBJECT = frozenset("s is was has had".split())
_AUXILIARIES = frozenset("is was has had does did will would can".split())
# Other words that open a sentence. A short word in -ly, such as "Emily", may be a name.
_NO_NAME = re.compile(
    r"here|let|name|my|your|our|one|date|number|yes|no|now|still|just|first|last|later|once|often"
    r"|always|best|\w*(?:ing|ed)|\w{4,}ly"
)


def is_about_someone_else(key: Key, reply: str, question: str, *, single_hop: bool = False) -> bool:
    """Whether each clause that gives the key has a subject whom the question does not name.

    That alone is no fault: "Tom lives in Porto" may answer "Where does Ana's brother live?". So it
    counts only if the question is directly about someone whom it names, or if the reply gives a
    second answer. Pass `single_hop` if the question is known to be direct, whatever its wording.
    """
    asked = plain_words(question)
    topic = content(asked)
    names = {word.plain for word in asked[1:] if _is_capitalised(word)}
    answers = [content(plain_words(alias)) for alias in aliases(key.text)]
    known = topic.union(*answers)
    clauses = [plain_words(clause) for clause in _CLAUSE_BREAK.split(reply[-LONGEST_ANSWER:])]
    stems = list(map(content, clauses))

    def has_another_subject(clause: Sequence[Word]) -> bool:
        capitalised = list(filter(_is_capitalised, clause))
        # "Mel" is Melanie.
        if any(name.startswith(word.plain) for word in capitalised for name in names):
            return False
        return any(
            word in capitalised
            and word.stem not in known
            and not _NO_NAME.fullmatch(word.plain)
            and after.written.islower()
            and (after.plain in _FOLLOWS_A_SUBJECT or after.stem in topic)
            for word, after in pairwise(clause[:3])
        )

    def gives_a_second_answer(at: int) -> bool:
        new, elsewhere = stems[at] - known, set().union(*stems[:at], *stems[at + 1 :])
        return bool(stems[at] & topic and new and not new & elsewhere)

    giving = [at for at, own in enumerate(stems) if any(each and each <= own for each in answers)]
    if not giving or not all(has_another_subject(clauses[at]) for at in giving):
        return False
    others = [at for at, clause in enumerate(clauses) if not has_another_subject(clause)]
    subjects = {word.stem for at in giving for word in clauses[at] if word.written.istitle()}
    is_introduced = any((subjects - known) & stems[at] for at in others)
    said = set().union(*(stems[at] for at in giving))
    is_direct = (single_hop and bool(names)) or _asks_directly(asked, said)
    return (is_direct and not is_introduced) or any(map(gives_a_second_answer, others))


def _asks_directly(question: Sequence[Word], said: set[str]) -> bool:
    """Whether a name is the question's subject, or the owner of something that the reply names.

    The first is "Where does Ana live?". The second is "Ana's cat", if `said` has the stem "cat".
    """
    for at, word in enumerate(question[1:], 1):
        if not _is_capitalised(word):
            continue
        after = [later for later in question[at + 1 :] if not later.written.istitle()]
        if after and after[0].plain == "s":
            if content(after[1:2]) & said:
                return True
        elif question[at - 1].plain in _AUXILIARIES:
            return True
    return False


def _is_capitalised(word: Word) -> bool:
    """Whether it could be a name, which "The" and "She" could not."""
    return word.written.istitle() and bool(content([word]))
