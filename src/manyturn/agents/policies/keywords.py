"""`search`, the built-in memory system. It needs no model, and is written as a user's would be.

A turn is ranked by BM25 on its stems. Since an answer often lacks the question's words, a turn
also gains from its neighbours, its session, its speaker and its date. The weights were chosen on
three of LoCoMo's conversations, and `benchmarks/search.py` checks them on the others.
"""

import functools
import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from manyturn.agents.policies.search import WORD, TermIndex
from manyturn.core.memory import CLOCK, Entry
from manyturn.core.tokens import paginate

_NEIGHBOURS = {-2: 0.15, -1: 0.3, 0: 1.0, 1: 0.4, 2: 0.35}
"""The share of a turn's score that goes to the turn at each distance from it."""
_SESSION, _SAME_MONTH, _SAME_WEEK = 0.4, 0.4, 1.0
"""What a turn gains from the best session and from a date, where the best match scores 1."""
_RELATED_WORD, _WORD_HOP, _NAME_HOP = 0.3, 0.2, 0.6
_NAMED_SPEAKER, _TELLS_WHEN, _ABOUT_SELF = 1.8, 1.3, 1.15
"""Factors on a turn's score."""
_LONGEST_PASSAGE = 500
_RARE = 100
"""The most passages that a word may be in, to lead to a second hop."""

_STOP_WORDS = frozenset(
    "a about after again all also am an and any are as at be because been before being both but "
    "by can could d did do does doing during for from had has have having he her here hers him his "
    "how i if in into is it its just kind ll m many may me might more most much my no not of on or "
    "other our out over re s she should so some such t than that the their them then there these "
    "they this those to too type up us ve very was we were what when where which while who whom "
    "whose why will with would you your".split()
)
_IRREGULAR = dict(
    pair.split(":")
    for pair in "ate:eat began:begin bought:buy brought:bring built:build came:come caught:catch "
    "children:child chose:choose drew:draw drove:drive fell:fall felt:feel flew:fly found:find "
    "gave:give given:give gone:go got:get grew:grow heard:hear held:hold kept:keep left:leave "
    "lost:lose made:make met:meet paid:pay ran:run said:say sang:sing saw:see seen:see sent:send "
    "sold:sell spent:spend spoke:speak taken:take taught:teach thought:think told:tell took:take "
    "went:go won:win wore:wear written:write wrote:write".split()
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_DATES = (
    re.compile(r"\b(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)"),
    re.compile(
        r"\b(?:(?P<day>\d\d?)(?:st|nd|rd|th)? (?:of )?)?"
        r"(?P<month>Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May(?! I\b)|June?|July?"
        r"|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
        r"(?: (?P<day_after>\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(?P<year>\d{4}))?"
    ),
)
_ASKS_WHEN = re.compile(r"\b(when|how long|(what|which) (date|day|month|year))\b", re.IGNORECASE)
_TIME_WORD = re.compile(
    r"\b(tonight|tomorrow|ago|last|next|recently|since|(week|weekend|month|year|\w{0,6}day)s?)\b",
    re.IGNORECASE,
)
_FULL_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]+ [A-Z][a-z]+\b")
_SELF = re.compile(r"\b(i|my|we|our)\b", re.IGNORECASE)


class _Date(NamedTuple):
    """A day or a month. A part that is not given is 0."""

    year: int
    month: int
    day: int


class _Passage(NamedTuple):
    """A turn, or a part of a long one."""

    entry: Entry
    session: int
    tells_when: bool
    about_self: bool


class KeywordSearch:
    def __init__(self) -> None:
        self._turns: list[Entry] = []
        self._passages: list[_Passage] = []
        self._by_passage, self._by_session = TermIndex(k1=1.0, b=0.4), TermIndex(k1=1.5, b=0.0)
        self._sessions: list[range] = []
        self._by_date: dict[_Date, list[int]] = defaultdict(list)
        self._by_prefix: dict[str, dict[str, None]] = defaultdict(dict)
        self._speakers: dict[str, set[str]] = {}
        self._times: dict[str, set[str]] = defaultdict(set)
        """For each day, the distinct times of its turns."""

    def add(self, turns: Sequence[Mapping[str, str]]) -> None:
        first, in_session = len(self._passages), Counter[str]()
        for turn in (Entry(**turn) for turn in turns):
            self._turns.append(turn)
            self._speakers[turn.speaker] = set(_stems(turn.speaker))
            self._times[CLOCK.sub("", turn.time)].add(turn.time)
            for text in paginate(turn.text, _LONGEST_PASSAGE):
                for date in _dates(turn.time):
                    self._by_date[date].append(len(self._passages))
                entry = replace(turn, text=text)
                marks = bool(_TIME_WORD.search(text)), bool(_SELF.search(text))
                self._passages.append(_Passage(entry, len(self._sessions), *marks))
                self._by_passage.add(counts := Counter(_stems(text)))
                in_session.update(counts)
        self._sessions.append(range(first, len(self._passages)))
        self._by_session.add(in_session)
        for stem in filter(str.isalpha, in_session):
            self._by_prefix[stem[:4]][stem] = None

    def search(self, query: str, k: int) -> list[str]:
        stems = _stems(query)
        named = {name for name, parts in self._speakers.items() if not parts.isdisjoint(stems)}
        scores = self._scores(query, stems, max(k, 100))
        asks_when = bool(_ASKS_WHEN.search(query))

        def rank(position: int) -> tuple[float, int]:
            passage, score = self._passages[position], scores[position]
            score *= _NAMED_SPEAKER if passage.entry.speaker in named else 1
            score *= _TELLS_WHEN if asks_when and passage.tells_when else 1
            return score * (_ABOUT_SELF if passage.about_self else 1), position

        return [self._line(self._passages[at].entry) for at in heapq.nlargest(k, scores, key=rank)]

    def memories(self) -> list[str]:
        return list(map(self._line, self._turns))

    def _scores(self, query: str, stems: Sequence[str], k: int) -> dict[int, float]:
        """The score of each passage that may be among the best `k`, whoever said it."""
        weights = self._weights(stems)
        matches = _best(self._by_passage.scores(weights), 3 * k)
        for share, leads in self._leads(matches, weights):
            found = self._by_passage.scores(dict.fromkeys(leads, 1.0))
            for position, score in _best(found, 3 * k).items():
                matches[position] = matches.get(position, 0) + share * score

        scores: dict[int, float] = defaultdict(float)
        for position, score in matches.items():
            session = self._sessions[self._passages[position].session]
            for distance, share in _NEIGHBOURS.items():
                if position + distance in session:
                    scores[position + distance] += share * score
        for wanted in _dates(query):
            for date, positions in self._by_date.items():
                for position in positions if (gain := _gain(wanted, date)) else ():
                    scores[position] += gain
        sessions = _best(self._by_session.scores(weights), k)
        for number in list(sessions)[:3]:
            for position in self._sessions[number][-k:]:
                scores.setdefault(position, 0)
        return {
            position: score + _SESSION * sessions.get(self._passages[position].session, 0)
            for position, score in scores.items()
        }

    def _weights(self, stems: Sequence[str]) -> dict[str, float]:
        """The stems to look for, with those that begin alike, as `photo` and `photograph` do."""
        names = self._names()
        weights = dict.fromkeys([stem for stem in stems if stem not in names] or stems, 1.0)
        for stem in [stem for stem in weights if len(stem) >= 4]:
            for other in self._by_prefix.get(stem[:4], ()):
                if other.startswith(stem[:5]) or stem.startswith(other):
                    weights.setdefault(other, _RELATED_WORD)
        return weights

    def _leads(
        self, matches: Mapping[int, float], weights: Mapping[str, float]
    ) -> list[tuple[float, list[str]]]:
        """Further searches and their weights: for the best matches' rare words and full names."""
        found: dict[str, float] = defaultdict(float)
        known = weights.keys() | self._names()
        texts = {position: self._passages[position].entry.text for position in list(matches)[:3]}
        for position, text in texts.items():
            for stem in dict.fromkeys(_stems(text)):
                if stem not in known and 1 < self._by_passage.holders(stem) <= _RARE:
                    found[stem] += matches[position] * self._by_passage.rarity(stem)
        rarest = heapq.nlargest(10, found, key=found.__getitem__)
        names = [
            (_NAME_HOP * matches[position], _stems(name))
            for position, text in texts.items()
            for name in _FULL_NAME.findall(text)[:3]
            if not known.issuperset(_stems(name))
        ]
        return [(_WORD_HOP, rarest), *names]

    def _names(self) -> set[str]:
        """Between two speakers, a name in a turn only addresses the other, and says nothing."""
        return set().union(*self._speakers.values()) if len(self._speakers) <= 2 else set()

    def _line(self, entry: Entry) -> str:
        """To save tokens, the time of day is left out unless the day has several."""
        day = CLOCK.sub("", entry.time)
        return str(replace(entry, time=day) if len(self._times[day]) == 1 else entry)


def _best(scores: Mapping[int, float], most: int) -> dict[int, float]:
    """The highest scores in order, scaled so that the first is 1. Of equals, the later wins."""
    top = heapq.nlargest(most, zip(scores.values(), scores, strict=True))
    return {position: score / top[0][0] for score, position in top}


def _stems(text: str) -> list[str]:
    return [_stem(word) for word in WORD.findall(text.casefold()) if word not in _STOP_WORDS]


@functools.lru_cache(maxsize=2**16)
def _stem(word: str) -> str:
    from snowballstemmer import stemmer  # Slow to import. One stemmer cannot serve two threads.

    return stemmer("english").stemWord(_IRREGULAR.get(word, word)) if len(word) < 30 else word


def _dates(text: str) -> set[_Date]:
    return {
        _Date(
            int(parts["year"] or 0),
            int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1,
            int(parts["day"] or parts.get("day_after") or 0),
        )
        for pattern in _DATES
        for parts in map(re.Match.groupdict, pattern.finditer(text))
        for month in [parts["month"]]
    }


def _gain(wanted: _Date, said: _Date) -> float:
    """What a turn gains from its date. People tell of an event in the week after it."""
    if wanted.year and said.year and wanted.year != said.year:
        return 0
    days_later = 30.5 * (said.month - wanted.month) + said.day - wanted.day
    same_week = bool(wanted.day) and 0 <= days_later <= 7
    return _SAME_MONTH * (said.month == wanted.month) + _SAME_WEEK * same_week
