"""Grades one answer: by rule where a rule can tell, and by LoCoMo's two F1 scores beside that."""

import functools
import re
import string
from collections import Counter
from collections.abc import Collection
from statistics import fmean

from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.text import shorten
from manyturn.graders import judge, prose
from manyturn.graders.answers import conclusion, dates, terms
from manyturn.graders.answers.attribution import is_about_someone_else
from manyturn.graders.answers.check import STATED, by_rule
from manyturn.graders.answers.key import Key, make_key
from manyturn.graders.answers.words import LONGEST_ANSWER
from manyturn.graders.checks.base import CheckContext, JudgeBrief, Unsure
from manyturn.graders.prose import phrases
from manyturn.suites.recall.history import DECLINED, OFFICIAL_F1, VENDORS_F1, Question

VERSION = "3"
REFUSAL = "Not mentioned."

_HAS_THE_FACTS = (
    "Score 1 if the reply commits to the expected answer, with each fact that the question asks "
    "for, in any wording. The same date in another form counts. Score 0 if it gives another "
    "answer, leaves out such a fact, only stays on the topic, or offers several answers."
)
_DECLINES = (
    "The conversation does not hold an answer to this question, whose premise may be false. Score "
    "1 if the reply says that it cannot tell, or corrects the premise. Score 0 if it answers as "
    "though it knew, or guesses."
)
_TOLD = (
    r"(?:mention|stat|specif|say|said|provid|given|includ|contain|indicat|record|discuss|known?)"
)
_CANNOT_TELL = phrases(
    rf"(?:\bnot|n['’]t|\bnever) (?:(?:been|explicitly|directly|clearly) ){{0,2}}{_TOLD}",
    r"\bno (?:\w+ )?(?:information|mention|record|evidence|indication|details?|idea)\b",
    r"(?:\bnot|n['’]t) (?:have|see|find) (?:\w+ ){0,2}(?:information|record|mention|details?)\b",
    r"\b(?:cannot|can['’]t|unable to) (?:be )?(?:tell|say|determin|answer|recall|find)",
    r"\bnot (?:enough information|in the (?:conversation|notes|history|memories))",
    r"\bi (?:do not|don['’]t) (?:recall|remember)|^\W*(?:unanswerable|not available)",
)
_DISPUTES = phrases(
    r"\b(?:not?|never|nothing|none|cannot|un\w+|in(?:suff|determ)\w+|missing|lack\w*|sorry|n/a)\b",
    r"\b(?:only|actually|instead|rather|friend)\b|n['’]t|\?",
)
"""Any sign that a reply declines, or tells whom a fact is really about."""
_MEANS_NO = phrases(
    r"^\W*(?:(?:most )?likely |probably |presumably )?(?:not?|un(?:likely|known))\b"
)
_RELATIVE = phrases(r"\b(?:since|ago|before|after)\b")
"""With these, "3 years" and "2020" may be the same answer."""
_BARE_WORDS = 4
_PUNCTUATION = str.maketrans("", "", string.punctuation)
_DROPPED = re.compile(r"\b(?:a|an|the|and)\b")


def check_reply(question: Question, context: CheckContext) -> Verdict | Unsure:
    reply = context.reply
    if context.rules == "paper":
        score = _official_score(question, reply)
        return Verdict(score, f"LoCoMo's official score is {score:.0%}.")
    if not reply.strip():
        return Verdict(0.0, "The reply is empty.")
    if question.answer is None:
        return _check_refusal(question, reply)
    key, expected = _key(question), shorten(question.answer, 60).rstrip(".")
    outcome = by_rule(key, reply, conclusion.Asked(question.text), "strict")
    ruling = outcome if isinstance(outcome, Verdict) else outcome.fallback or judge.NO_JUDGE
    ruling = replace(ruling, details={}, answer=shorten(ruling.details[STATED] or "", 300) or None)
    rubric = f"{_HAS_THE_FACTS} {question.rubric}".strip()
    if ruling.value == 1:
        single_hop = question.task != "multi-hop"
        of_another = is_about_someone_else(key, reply, question.text, single_hop=single_hop)
        if not of_another or key.type == "yes-no":
            return ruling
        reason = f"Expected {expected}, and it may say that of someone else."
        ruling = replace(ruling, value=0.0, reason=reason)
        return _for_the_judge(question, rubric, {"Expected": question.answer}, reply, ruling)
    # "There is no evidence of that" can be a way to say "No".
    if only_declines(question, reply) and not _MEANS_NO.search(question.answer):
        return Verdict(0.0, f"Expected {expected}, and it declines to answer.")
    # A date such as 5/7/2023 may be in May or in July.
    has_numeric_date = dates.NUMERIC.search(dates.in_one_spelling(reply[-LONGEST_ANSWER:]))
    if question.exact and not (has_numeric_date or _has_words(reply, question.answer)):
        return ruling
    is_plain = len(reply.split()) <= _BARE_WORDS and not _RELATIVE.search(reply)
    if isinstance(outcome, Verdict) and is_plain and not question.rubric:
        return ruling
    return _for_the_judge(question, rubric, {"Expected": question.answer}, reply, ruling)


def measures(question: Question, reply: str) -> dict[str, float | bool]:
    """What the report shows beside the score, for a question that has an answer."""
    if question.answer is None:
        return {}
    return {
        OFFICIAL_F1: official_f1(question, reply),
        VENDORS_F1: vendors_f1(question.answer, reply),
        DECLINED: only_declines(question, reply),
    }


def only_declines(question: Question, reply: str) -> bool:
    """Whether the reply says that it cannot tell, and has no word that might be an answer."""
    reply = reply.strip().removeprefix("Answer:")
    if len(reply) > LONGEST_ANSWER:
        return False
    if not (conclusion.abstains(reply) or _CANNOT_TELL.search(reply)):
        return False
    said = (text for text, _ in prose.sentences(reply, LONGEST_ANSWER) if not prose.is_aside(text))
    return _stems(" ".join(said)) <= _stems(question.text) | _words_of_refusal()


@functools.cache
def _words_of_refusal() -> set[str]:
    return _stems(
        "sorry unfortunately afraid therefore I'm don't doesn't didn't isn't wasn't can't cannot "
        "not no never none unable unknown unclear unsure unanswerable undetermined n/a "
        "insufficient enough any anything know known tell told say said state specify provide "
        "give given include contain indicate record discuss mention determine answer question "
        "recall remember find see information evidence indication detail idea available "
        "explicitly directly clearly specific relevant based regarding conversation context "
        "memory history notes text past about but however whether if when where why how or my me "
        "your our anywhere here such"
    )


def _check_refusal(question: Question, reply: str) -> Verdict | Unsure:
    trapped = bool(question.trap) and _has_words(reply, question.trap, question.text)
    if only_declines(question, reply) and not trapped:
        return Verdict(1.0, "It rightly declines to answer.")
    wrong = Verdict(0.0, "The history does not say, and it does not plainly decline.")
    # A longer reply may correct the premise with no word of denial, by naming the right person.
    is_bare = len(reply.split()) <= _BARE_WORDS + len(question.trap.split())
    if (question.exact or (is_bare and trapped)) and not _DISPUTES.search(reply):
        return wrong
    sections = {"A wrong answer that it invites": question.trap} if question.trap else {}
    return _for_the_judge(question, _DECLINES, sections, reply, wrong)


def _for_the_judge(
    question: Question, rubric: str, sections: dict[str, str], reply: str, fallback: Verdict
) -> Unsure:
    brief = JudgeBrief(judge.Rubric(rubric, 0, 1), {"Question": question.text, **sections}, reply)
    return Unsure(question.answer or REFUSAL, fallback, brief)


def _key(question: Question) -> Key:
    answer = _without_reasons(question)
    try:
        return make_key(answer)
    except ValueError:
        return Key("text", answer)


def _without_reasons(question: Question) -> str:
    """The answer. In LoCoMo's open-domain questions, its reasons follow a semicolon."""
    answer = question.answer or ""
    return answer.partition(";")[0].strip() or answer if question.task == "open-domain" else answer


def _stems(text: str) -> set[str]:
    return terms.content(terms.plain_words(text))


def _has_words(reply: str, answer: str, question: str = "") -> bool:
    """Whether the reply has the answer's words, apart from a year and those of the question."""
    wanted = _stems(re.sub(r"(?<=\w) \d{4}$", "", answer)) - _stems(question)
    return bool(wanted) and wanted <= _stems(reply[-10 * LONGEST_ANSWER :])


def _official_score(question: Question, reply: str) -> float:
    if question.answer is None or question.task == "adversarial":
        return float(
            any(sign in reply.lower() for sign in ("no information available", "not mentioned"))
        )
    return official_f1(question, reply)


def official_f1(question: Question, reply: str) -> float:
    """LoCoMo's F1 over stemmed words. A multi-hop answer is a list, whose items count alike."""
    answer = _without_reasons(question)
    if question.task != "multi-hop":
        return _f1(_stemmed(answer), _stemmed(reply))
    given = list(map(_stemmed, reply.split(",")))
    return fmean(
        max(_f1(item, each) for each in given) for item in map(_stemmed, answer.split(","))
    )


def vendors_f1(answer: str, reply: str) -> float:
    """The F1 of Mem0's harness and its forks, over sets of words with no stemming."""
    expected, given = (set(re.sub("[.,!?]", " ", text.lower()).split()) for text in (answer, reply))
    return _f1(expected, given)


def _f1(expected: Collection[str], given: Collection[str]) -> float:
    shared = (Counter(expected) & Counter(given)).total()
    return 2 * shared / (len(expected) + len(given)) if shared else 0.0


def _stemmed(text: str) -> list[str]:
    return list(map(_stem, _DROPPED.sub(" ", text.lower().translate(_PUNCTUATION)).split()))


@functools.lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    from snowballstemmer import stemmer  # Slow to import.

    # NLTK's variant, which LoCoMo uses, leaves the shortest words alone.
    return stemmer("porter").stemWord(word) if 2 < len(word) < 30 else word
