"""Compares an answer in words with its key, and says how sure the result is."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple

from manyturn.graders import prose
from manyturn.graders.answers import closed, conclusion, qualifiers, terms
from manyturn.graders.answers.terms import FUNCTION_WORDS, Passage, Word, content, in_plain_form
from manyturn.graders.answers.words import aliases
from manyturn.graders.numbers import untypeset
from manyturn.graders.prose import Status, phrases

_MOST_MENTIONS = 5
_NEAR = 4
"""How many words may stand between two guesses."""
_MOST_BARE_WORDS = 6
"""The longest run of new words that can describe one thing. More are a list of guesses."""

_HEDGES = frozenset("or either maybe perhaps possibly alternatively might vs versus".split())
_DENIALS = frozenset("not no never neither nor than except unlike without".split())
_JOINERS = FUNCTION_WORDS | _DENIALS | {"but"}
# "New York" is not York, but "Leo Tolstoy" is Tolstoy.
_MAKES_ANOTHER_NAME = frozenset(
    "new old north south east west northern southern eastern western upper lower little great "
    "central latin equatorial vice".split()
)
# "The Pacific Ocean" is the Pacific, but "Virginia Woolf" is not Virginia.
_KINDS = frozenset(
    "river ocean sea lake bay strait canal island islands isles mountain mountains range desert "
    "valley falls county province state states region republic empire dynasty college university "
    "school museum cathedral abbey palace castle bridge street park stadium airport company "
    "corporation inc ltd club fc party prize award awards language family tree trees plant "
    "flower fruit dog cat bird fish gas planet cheese wine sauce square hall tower church station "
    "racecourse road avenue forest peninsula channel gulf harbour hotel theatre hospital".split()
)
_SIDE_CLAUSE = phrases(
    r"\b(?:(?:al)?though|while|whereas|because|whose|who|which|near|followed by|ahead of)\b[^,]*$",
    r", (?:an?|the) [^,]+ of (?:the )?$|\band \w+ed by (?:the )?$",
)
_ANY_OTHER = phrases(r"\b(?:any\w*|every\w*|all) but (?:the )?$")
_OVERRULED = phrases(
    r"[^.;]{0,60}?[,;.] (?:but|however,?) (?:in fact,? |actually,? )?"
    r"(?:it(?: is| was|['’]s)|the (?:\w+ )?answer is) (?:actually |really |in fact )?"
)
_ASKS_FOR_SEVERAL = phrases(
    r"^$|\b(?:are|were|have|has|both|all|two|three|four|\d|names|list)\b",
    r"\b(?:what|which) (?:\w+ ){0,2}\w+[^\Ws]s\b(?<! was)(?<! does)",
)
_ASKS_THE_PAST = phrases(r"\b(?:was|were|did|had|before|first|old|former\w*|\w{3,}ed)\b")
_ASKS_WHAT_WAS = phrases(r"\b(?:was|were|before|used to|previous\w*|former\w*)\b")
_DENIED_NEXT = phrases(
    r" (?:is|was|are|were|did|does|do|has|had|ca|could)(?:n't| ?not| never)\b(?! only)"
)
_ASKS_A_PLACE = phrases(
    r"^$|\b(?:where|place|located|city|town|village|capital|port|state|county|province|region|area"
    r"|country|island|lake|park|airport)\b"
)
_AND = phrases(r"\band\b|&")
_WHOLE_DATE = re.compile(r"\d\d? [a-z]{3} \d{4}\.?")
_ITEM_BREAK = re.compile(r"[,;]|\s(?:and|&)\s", re.IGNORECASE)


class Match(Enum):
    SAME = auto()
    LIKELY = auto()
    """The answer holds the key, amid words that could change its meaning."""
    UNLIKELY = auto()
    """The key is not found, though the answer may mean the same."""
    DIFFERENT = auto()


class _Mention(NamedTuple):
    places: list[range]
    """Where the words are. A key that is a list has a place for each item."""
    exact: bool
    repeats_question: bool
    alias: int
    """The index of the key's alias."""


def same_words(stated: str, key: str) -> bool:
    return compare(stated, key) in (Match.SAME, Match.LIKELY)


def compare(stated: str, key: str, question: str = "") -> Match:
    """How well the answer matches. For Paris, "Paris" is `SAME` and "Paris or Lyon" `UNLIKELY`."""
    if _unspaced(stated) == _unspaced(key):
        return Match.SAME
    return _Comparison(stated, key, question).result()


def _unspaced(text: str) -> str:
    return re.sub(r"[\s$]", "", untypeset(text)).rstrip(".")


def _is_denial(word: Word) -> bool:
    return word.plain in ("not", "never") or word.written.endswith(("n't", "n’t"))


class _Comparison:
    def __init__(self, stated: str, key: str, question: str) -> None:
        self.aliases = list(dict.fromkeys(map(in_plain_form, aliases(key))))
        self.formula = all(map(terms.is_formula, self.aliases))
        self.answer = Passage(in_plain_form(stated), self.formula)
        self.question = Passage(in_plain_form(question))
        self.words = self.answer.words
        in_key = {word.stem for alias in self.aliases for word in terms.words_of(alias)}
        self.asks_negatively = any(map(_is_denial, self.question.words))
        self.known = in_key | self.question.stems

    def result(self) -> Match:
        mentions = [found for n in range(len(self.aliases)) for found in self._mentions(n)]
        mentions = sorted(mentions, key=lambda found: not found.exact)[: _MOST_MENTIONS**2]
        outcomes = set(map(self._weigh, mentions))
        abstains = conclusion.abstains(self.answer.text) and len(self.words) <= _NEAR
        dated = all(map(_WHOLE_DATE.fullmatch, (self.answer.text, self.aliases[0])))
        if not outcomes and (abstains or dated):
            return Match.DIFFERENT
        return next((match for match in Match if match in outcomes), Match.UNLIKELY)

    def _mentions(self, index: int) -> Iterator[_Mention]:
        alias = self.aliases[index]
        for wording in dict.fromkeys([alias, *self._shortened(alias)]):
            phrase = self._phrase(wording)
            stems = {word.stem for word in terms.essential(phrase) or phrase}
            repeats = stems <= self.question.stems or any(self.question.spelling(phrase))
            for place in islice(self.answer.spelling(phrase), _MOST_MENTIONS):
                yield _Mention([place], wording == alias, repeats, index)
            if self.formula:
                continue
            items = [self._phrase(item) for item in _ITEM_BREAK.split(wording) if item.strip()]
            places = [next(self.answer.wording(item), range(0)) for item in items]
            if places and all(places):
                yield _Mention(places, False, repeats, index)

    def _shortened(self, alias: str) -> Iterator[str]:
        """The parts of an alias that can stand for the whole."""
        if self.formula:
            return
        core = re.sub(r"\([^()]*\)|, (?:who|which)\b.*", "", alias).strip()
        yield core
        options = re.split("(?i) or ", core)
        if all(" " not in option or option[:1].isupper() for option in options):
            yield from options
        # "Oslo, Norway" is one place, unless the question asks for several things.
        head, _, rest = core.partition(",")
        qualified = head.istitle() and rest.strip()[:1].isupper() and len(self.aliases) == 1
        if qualified and not (_AND.search(rest) or _ASKS_FOR_SEVERAL.search(self.question.text)):
            yield head
        # "Swan" answers "Which river?" as well as "Swan River" does.
        asked = {word.stem for word in self.question.words if word.written.islower()}
        phrase = self._phrase(core)
        kind_asked = len(phrase) > 1 and phrase[-1].plain in _KINDS and phrase[-1].stem in asked
        if kind_asked and phrase[0].written[0].isupper():
            yield core[: phrase[-1].start]
        names = [word for word in phrase if word.written.istitle()]
        full_name = 1 < len(names) == len(phrase) and all(word.follows_on for word in phrase)
        if full_name and "who" in self.question.stems and len(content(self.words)) == 1:
            yield phrase[-1].written

    def _phrase(self, wording: str) -> list[Word]:
        """The words to look for, without an opening article."""
        phrase = terms.words_of(wording, self.formula)
        if self.formula or len(phrase) < 2 or phrase[1].before.startswith("."):  # "A. A. Milne"
            return phrase
        return phrase[1:] if phrase[0].plain in terms.ARTICLES else phrase

    def _weigh(self, mention: _Mention) -> Match:
        """The result if this mention of the key is taken as the answer."""
        inside = {at for place in mention.places for at in place}
        others = [word for at, word in enumerate(self.words) if at not in inside]
        if all(word.plain in terms.ARTICLES for word in others) and not self._is_question():
            return self._weigh_alone(mention)
        if not prose.readable(" ".join(word.written for word in others)):
            return Match.UNLIKELY
        new = [word for word in others if self._is_new(word)]
        statuses = {self._status(place) for place in mention.places}
        only_denies = all(_is_denial(word) or not content([word]) for word in others)
        if statuses == {Status.DENIED} and only_denies and not self.asks_negatively:
            return Match.DIFFERENT
        if statuses != {Status.ASSERTED} or self._is_one_of_several(mention, inside):
            return Match.UNLIKELY
        if any(map(self._means_something_else, mention.places)) or self._is_respecified(mention):
            return Match.UNLIKELY
        if mention.repeats_question:
            if not content(others):
                return self._weigh_alone(mention)
            return Match.LIKELY if self._picks_from_question(mention.places[0]) else Match.UNLIKELY
        plain = not new and not any(word.plain in _HEDGES | _DENIALS for word in others)
        return Match.SAME if mention.exact and plain else Match.LIKELY

    def _weigh_alone(self, mention: _Mention) -> Match:
        """An answer that is only the key. An alias may be the very name that was asked about."""
        if mention.repeats_question and len(self.aliases) > 1 and not self._offered():
            return Match.UNLIKELY if mention.alias else Match.LIKELY
        return Match.SAME if mention.exact else Match.LIKELY

    def _is_question(self) -> bool:
        """Whether the answer ends in a question mark that is no part of the key."""
        return "?" in self.answer.text[self.words[-1].end :] and "?" not in "".join(self.aliases)

    def _is_new(self, word: Word) -> bool:
        """Whether it carries meaning, and is in neither the key nor the question."""
        return word.plain not in FUNCTION_WORDS and word.stem not in self.known

    def _is_new_name(self, word: Word) -> bool:
        return word.written[0].isupper() and self._is_new(word)

    @cached_property
    def _own_words(self) -> str:
        """The answer with the question's words blanked out, since they show no stance of its own.

        "Against" rejects nothing in a reply to "Who did they play against?".
        """
        letters = list(self.answer.text)
        for word in self.words:
            echoed = word.stem in self.question.stems and word.written.isalpha()
            if echoed and word.plain not in _JOINERS:
                letters[word.start : word.end] = "x" * len(word.written)
        return "".join(letters)

    def _status(self, place: range) -> Status:
        """What the answer does with the words, allowing for what the question asks."""
        start, end = self.words[place[0]].start, self.words[place[-1]].end
        mention = prose.mention(self._own_words, start, end)
        status, denied_next = mention.status, _DENIED_NEXT.match(mention.after)
        if denied_next and status in (Status.ASSERTED, Status.DENIED):
            return Status.ASSERTED if self.asks_negatively else Status.DENIED
        if status is Status.PAST and not mention.withdrawn:
            return Status.ASSERTED if _ASKS_THE_PAST.search(self.question.text) else status
        if compared := prose.COMPARES.search(mention.before):
            rival = any(map(self._is_new_name, self.words[: place.start]))
            return Status.DENIED if rival or compared[0].startswith("than") else status
        return status

    def _means_something_else(self, place: range) -> bool:
        """Whether the words are part of a longer name or formula, or only a side remark."""
        first, last = self.words[place[0]], self.words[place[-1]]
        before, after = self.words[: place.start], self.words[place.stop :]
        if len(place) == 1 and (len(first.plain) < 3 or first.plain in FUNCTION_WORDS):
            as_written = any(first.written in alias.split() for alias in self.aliases)
            if not as_written or (first.plain in FUNCTION_WORDS and first.written != "US"):
                return not (before and first.written[0].isupper() and first.plain != "i")
        if any(map(self._is_qualified, self.words[place.start : place.stop])):
            return True
        if before and first.follows_on and self._changes_the_next(before[-1], first):
            return True
        if after and after[0].follows_on and self._changes_the_last(after):
            return True
        if _ANY_OTHER.search(self.answer.text, max(0, first.start - 20), first.start):
            return True
        overruled = _OVERRULED.match(self.answer.text, last.end)
        if overruled and any(map(self._is_new_name, self._words_from(overruled.end())[:2])):
            return True
        names = (word for word in before if word.written[0].isupper())
        rival = next((word for word in names if content([word]) - self.question.stems), None)
        return bool(rival and _SIDE_CLAUSE.search(self.answer.text, rival.end, first.start))

    def _is_qualified(self, word: Word) -> bool:
        """Whether it has a qualifier, such as "ex-", that neither the key nor the question has."""
        found = qualifiers.around(self.answer.text, word.start, word.end)
        if _ASKS_WHAT_WAS.search(self.question.text) and not closed.is_relation(word.written):
            found = [qualifier for qualifier in found if qualifier not in qualifiers.NO_LONGER]
        return any({part.stem for part in terms.words_of(each)} - self.known for each in found)

    def _is_respecified(self, mention: _Mention) -> bool:
        """Whether a number takes the place of the key's "a", as in "two weeks" for "a week"."""
        at = mention.places[0].start
        counted = at > 0 and self.words[at - 1].plain.isdecimal() and self.words[at].follows_on
        return counted and self.aliases[mention.alias].lower().startswith(("a ", "an "))

    def _words_from(self, position: int) -> list[Word]:
        return [word for word in self.words if word.start >= position]

    def _changes_the_next(self, word: Word, following: Word) -> bool:
        if word.plain in terms.OPERATORS or word.plain == "half":
            return True
        is_name = word.written[0].isupper() and following.before != "-"
        return is_name and word.plain in _MAKES_ANOTHER_NAME

    def _changes_the_last(self, after: Sequence[Word]) -> bool:
        word = after[0]
        if word.plain in terms.OPERATORS:
            return True
        if word.written in ("'s", "’s"):  # "Napoleon's brother" is not Napoleon.
            return len(after) > 1 and after[1].written.islower() and self._is_new(after[1])
        if word.before not in (" ", "-") or word.plain in _KINDS or not self._is_new(word):
            return False
        bare = not any(other.plain in FUNCTION_WORDS - terms.ARTICLES for other in self.words)
        return word.written[0].isupper() or (bare and len(after) == 1)

    def _is_one_of_several(self, mention: _Mention, inside: set[int]) -> bool:
        """Whether the answer hedges between the key and something else, or lists guesses."""
        start, stop = min(inside), max(inside) + 1
        for at in range(max(0, start - _NEAR), min(len(self.words), stop + _NEAR)):
            word = self.words[at]
            beyond = self.words[at + 1 :][:_NEAR] if at >= start else self.words[:at][-_NEAR:]
            denied = any(other.plain in _DENIALS for other in self.words[stop:at])
            hedges = word.plain in _HEDGES and at not in inside and not denied
            if hedges and any(map(self._is_new, beyond)):
                return True
        if any(word.written == "Or" for word in self.words[stop:]):
            return True
        sides = (self.words[:start][::-1], self.words[stop:])
        runs = [list(takewhile(lambda word: word.plain not in _JOINERS, side)) for side in sides]
        bare = sum(map(len, runs)) == sum(map(len, sides))
        if sum(map(self._is_new, runs[0] + runs[1])) > (2 if bare else _MOST_BARE_WORDS):
            return True
        return self._other_items(start, stop) > 1

    def _other_items(self, start: int, stop: int) -> int:
        """How many list items stand beside the key, plus one if one is plainly a second guess."""
        items: list[list[int]] = [[]]
        for at, word in enumerate(self.words):
            if word.plain == "and" or re.search("[,;]", word.before):
                items.append([])
            if word.plain != "and":
                items[-1].append(at)
        items = list(filter(None, items))
        ahead = [item for item in items if item[-1] < start][::-1]
        behind = [item for item in items if item[0] >= stop]
        own = [at for item in items if item not in ahead and item not in behind for at in item]
        is_name = self.words[start].written.istitle()

        def is_rival(item: list[int]) -> bool:
            words = [self.words[at] for at in item if self.words[at].plain not in terms.ARTICLES]
            # "An Italian composer" after a name describes it.
            describes = is_name and self.words[item[0]].plain in ("a", "an")
            named = not describes and not any(word.plain in _JOINERS for word in words)
            return named and len(words) <= _NEAR and any(map(self._is_new, words))

        among = sum(is_rival(item) for item in items if start < item[0] and item[-1] < stop - 1)
        earlier = list(takewhile(is_rival, ahead)) if own and start - own[0] < 2 else []
        later = list(takewhile(is_rival, behind)) if own and own[-1] - stop < 1 else []
        beside = (self.words[max(0, start - 1) : start], self.words[stop : stop + 1])
        paired = any(
            side and link and link[0].plain == "and"
            for side, link in zip((earlier, later), beside, strict=True)
        )
        # "Lyon, France" is one place, but "Jupiter, Saturn" is two guesses.
        bare = not any(word.plain in _JOINERS - terms.ARTICLES for word in self.words)
        names = is_name and all(self.words[item[0]].written.istitle() for item in earlier + later)
        paired |= bare and names and not _ASKS_A_PLACE.search(self.question.text)
        return among + len(earlier) + len(later) + paired

    def _offered(self) -> set[str]:
        """The stems on either side of each "or" in the question."""
        asked = [word for word in self.question.words if word.plain not in terms.LINKS]
        sides = (asked[max(0, at - 1) : at + 2] for at, w in enumerate(asked) if w.plain == "or")
        return {word.stem for side in sides for word in side} - {"or"}

    def _picks_from_question(self, place: range) -> bool:
        """Whether words that the question also has are an answer, and not only its echo."""
        phrase = self.words[place.start : place.stop]
        own, offered = {word.stem for word in phrase}, self._offered()
        if own & offered or (offered and len(self.aliases) == 1):
            rivals = [
                at
                for at, word in enumerate(self.words[: place.stop + 2])
                if word.stem in offered - own | {"or"}
            ]
            return all(self._status(range(at, at + 1)) is not Status.ASSERTED for at in rivals)
        times = [len(list(text.spelling(phrase))) for text in (self.answer, self.question)]
        return times[0] > times[1] > 0 and not any(map(self._is_new_name, self.words[1:]))
