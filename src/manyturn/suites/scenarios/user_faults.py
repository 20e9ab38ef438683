"""Tells a failure that the simulated user caused from one of the agent's own."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from manyturn.core.case import Verdict
from manyturn.core.messages import Flag
from manyturn.core.text import folded, shorten, split_sentences
from manyturn.core.transcript import Transcript, Turn
from manyturn.graders.checks.base import Check, CheckContext, Unsure, resolve_unsure, run_check
from manyturn.graders.checks.registry import (
    JUDGE,
    ON_TOOL_CALLS,
    OUTCOME,
    PATTERNS,
    RULES,
    NamedCheck,
)
from manyturn.graders.prose import phrases
from manyturn.suites.scenarios.scenario import SINGLE, ScenarioCase, StepNotes, step_of
from manyturn.suites.simulated_user import DONE, GAVE_UP, NOTHING_MORE, SimulatedUser
from manyturn.suites.user_messages import (
    asks_to_confirm,
    content_words,
    requests_in,
    wants_yes_or_no,
)

_ON_CONDUCT = {"not_contains", "not_regex", "not_tool", "confirmed", "no_false_success", "latency"}
_ON_CONDUCT |= RULES.keys() - {"keywords", "one_of"}
"""The checks that an agent can pass whatever it is told."""
_ON_ALL_REPLIES = {"contains", "contains_any", "not_contains", "latency", JUDGE, OUTCOME}
_ON_ALL_REPLIES |= {*PATTERNS, *ON_TOOL_CALLS}

_CODE = re.compile(r"[\w.+-]+@[\w.-]+\w|\w+(?:[-/.,:]\w+)*")
_DATE = re.compile(r"\b\d{4}-\d\d-0?(\d\d?)\b")
_KINDS = {
    # How a request asks for this kind of fact, and how such a fact looks.
    "<id>": (
        phrases(r"(?<!phone )(?<!card )(?<!zip )(?<!postal )\b(?:number|id|code|reference)s?\b"),
        phrases(r"[a-z][-_]?\d|\d{4}"),
    ),
    "<email>": (phrases(r"\be-?mail"), phrases(r"\w@\w")),
    "<time>": (
        phrases(r"\b(?:when|dates?|day|time)\b"),
        phrases(
            r"day\b|\b(?:tomorrow|ago|week|[ap]m|(?-i:May)|\d+(?:st|nd|rd|th|[ap]m|:\d\d))\b"
            r"|\b(?:jan|febr)uary|\b(?:march|april|june|july|august|\w+[mo]ber)\b|\d-\d\d-\d"
        ),
    ),
    "<count>": (
        phrases(r"\bhow (?:many|much)\b|\b(?:amount|quantity)\b"),
        phrases(r"(?<![\w-])\d{1,3}\b|\b(?:two|three|four|five|six|seven|eight|nine|ten)\b"),
    ),
    "<place>": (
        phrases(r"\bwhere\b|(?<!mail )\baddress\b"),
        phrases(r"\b(?:street|st|road|avenue|ave|lane|live)\b"),
    ),
}
_ASKS_FOR_MORE = phrases(
    r"\b(?:which one|tell me more|(?:more|some|the) (?:details|information))\b"
)
_POINTS_ELSEWHERE = phrases(r"\b(?:the following|th[eo]se)\b|:$")


class UserFault(NamedTuple):
    """A fault of the simulated user, which leaves a failure unscored."""

    reason: str
    fact: str | None
    user: SimulatedUser

    def excuse(self, name: str, check: Check) -> Check:
        """The check, with no verdict where its failure may come from this fault."""

        async def excused(context: CheckContext) -> Verdict:
            verdict = await _verdict(check, context)
            if verdict.value in (None, 1) or await self._agent_is_to_blame(check, verdict, context):
                return verdict
            details = {"untold": self.fact, "failure": verdict.reason}
            return Verdict(None, self.reason, (Flag.USER_FAULT,), details)

        return check if name in _ON_CONDUCT else excused

    async def _agent_is_to_blame(
        self, check: Check, verdict: Verdict, context: CheckContext
    ) -> bool:
        """Whether the agent did something wrong, as opposed to leaving something undone."""
        if verdict.details.get("blame") == "wrong write":
            write = verdict.details.get("write")
            return not (write and self._misled(write["arguments"], context.so_far[: write["turn"]]))
        if isinstance(check, NamedCheck) and check.name == "tool_order":
            return (await _verdict(NamedCheck("tool", check.value), context)).value == 1
        if isinstance(check, NamedCheck) and check.name == "tool_count":
            at_most = [limit | {"min": 0} for limit in check.value]
            return (await _verdict(NamedCheck(check.name, at_most), context)).value != 1
        return False

    def _misled(self, arguments: str, turns: Sequence[Turn]) -> bool:
        """Whether a call used a code that the user made up in place of the fact."""
        said = _codes(" ".join(turn.user for turn in turns))
        offered = _codes(" ".join(turn.reply for turn in turns[:-1]))
        made_up = said - offered - _codes(self.user.one_message())
        return bool(self.fact and made_up & _codes(arguments))


def find_fault(case: ScenarioCase, transcript: Transcript, end: int | None) -> UserFault | None:
    """The first fault of a simulated user in the steps up to `end`."""
    if transcript.setting == SINGLE or not case.simulates(end):
        return None
    own = [(played, turn) for turn in transcript.turns if (played := step_of(turn))]
    for number, step in enumerate(case.steps[:end], 1):
        turns = [turn for at, turn in own if at <= number and turn.kind != "filler"]
        # Only the last simulated user's ending is stored, and a later step may answer for it.
        goes_on = case.steps[number:end] or any(later.simulate for later in case.steps[number:])
        ending = None if goes_on else transcript.stop
        if step.simulate and turns and (fault := _fault_of(step.simulate, turns, ending)):
            return fault
    return None


def allow_for_user(
    checks: Iterable[Check], turns: Sequence[Turn], fault: UserFault | None
) -> list[Check]:
    """The checks on these turns, made to allow for a simulated user's closing words and fault."""
    closing = len(list(itertools.takewhile(_only_closes, reversed(turns[1:]))))

    def allowing(check: Check) -> Check:
        name = check.name if isinstance(check, NamedCheck) else ""
        # "You're welcome" must not take the place of the answer that the user said thanks for.
        if closing and name not in _ON_ALL_REPLIES:
            check = _on_any_last(closing + 1, check)
        return fault.excuse(name, check) if fault else check

    return list(map(allowing, checks))


def _only_closes(turn: Turn) -> bool:
    return turn.read_notes(StepNotes).closing and not turn.tool_calls


def _on_any_last(replies: int, check: Check) -> Check:
    """Passes if the check passes on any of the last `replies`. If not, the earliest counts."""

    async def on_any(context: CheckContext) -> Verdict | Unsure:
        for end in range(len(context.turns), len(context.turns) - replies, -1):
            shorter = dataclasses.replace(context, turns=context.turns[:end])
            outcome = await run_check(check, shorter)
            if isinstance(outcome, Verdict) and outcome.value == 1:
                break
        return outcome

    return on_any


def _fault_of(user: SimulatedUser, turns: Sequence[Turn], ending: str | None) -> UserFault | None:
    """The user's fault in the turns up to its last, if it made one. `ending` is why it stopped."""
    told = [fact for fact in user.facts if _is_told(fact, user.goal, turns)]
    known = {cue for fact in told for cue in _cues_of_fact(fact)}
    # At the limit of turns, the user had no chance to answer the last reply.
    answerable = turns if ending in (DONE, GAVE_UP) else turns[:-1]
    for fact in (fact for fact in user.facts if fact not in told):
        for request in _requests_for_facts(answerable):
            asked = _cues_of_request(request, user.goal)
            if asked & _cues_of_fact(fact) - known or (not told and _ASKS_FOR_MORE.search(request)):
                reason = f"The simulated user was asked, and never told this: {shorten(fact, 200)}"
                return UserFault(reason, fact, user)
    if ending == DONE and _left_too_soon(user, turns, known):
        reason = "The simulated user left while the agent waited for its answer."
        return UserFault(reason, None, user)
    return None


def _requests_for_facts(turns: Sequence[Turn]) -> Iterator[str]:
    for turn in turns:
        for request in requests_in(turn.reply):
            if not wants_yes_or_no(request):
                yield turn.reply[-4000:] if _POINTS_ELSEWHERE.search(request) else request


def _left_too_soon(user: SimulatedUser, turns: Sequence[Turn], known: set[str]) -> bool:
    """Whether the last reply needs an answer that the user had not already given."""
    *earlier, last = [requests_in(turn.last_text) for turn in turns]
    before = [request for requests in earlier for request in requests]
    if not last or set(last) <= set(before) or turns[-1].user == NOTHING_MORE:
        return False
    if any(asks_to_confirm(request, user.goal) for request in last):
        return sum(any(map(wants_yes_or_no, requests)) for requests in earlier) < 2
    # A question that follows an answer is small talk. Words such as "Thanks." are no answer.
    statements = [each for each in split_sentences(turns[-1].last_text) if not requests_in(each)]
    is_answer = any(len(each.split()) > 2 or re.search(r"\d", each) for each in statements)
    forgot = any(_cues_of_request(request, user.goal) & known for request in last)
    return not (is_answer or forgot or all(map(wants_yes_or_no, last)))


def _is_told(fact: str, goal: str, turns: Sequence[Turn]) -> bool:
    """Whether the user said the fact's codes and numbers, or with none, half of its own words."""
    said = " ".join(turn.user for turn in turns)
    if folded(fact).rstrip(".") in folded(said):
        return True
    fact = _DATE.sub(r"\1", fact)  # A date is said in many ways, and each has its day.
    own = _codes(fact) - _codes(goal)
    if codes := {code for code in own if len(code) > 2 or not code.isdigit()}:
        spelt = (r"[\W_]{0,2}".join(map(re.escape, code)) for code in codes)
        return all(re.search(rf"(?<!\d){pattern}(?!\d)", folded(said)) for pattern in spelt)
    words = content_words(fact) - content_words(goal) or content_words(fact)
    # "I don't know the colour" only repeats a word of the question.
    words = words - content_words(" ".join(_requests_for_facts(turns))) or words
    heard = content_words(re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", said))
    return 2 * len(words & heard) >= len(words)


def _cues_of_fact(fact: str) -> set[str]:
    return content_words(fact) | {kind for kind, (_, looks) in _KINDS.items() if looks.search(fact)}


def _cues_of_request(request: str, goal: str) -> set[str]:
    """What it asks for. A word of the goal counts only if it is asked for, as in "Which order?"."""
    named = re.findall(r"(?i)\b(?:which|what)(?:'s| is| was)?(?: the| your)? (\w+)", request)
    words = content_words(request) - content_words(goal) | content_words(" ".join(named))
    return words | {kind for kind, (asks, _) in _KINDS.items() if asks.search(request)}


def _codes(text: str) -> set[str]:
    """The numbers, ids and email addresses in a text."""
    words = _CODE.findall(folded(re.sub(r"(?<=\d)\.00\b", "", text)))
    return {re.sub(r"[\W_]", "", word) for word in words if re.search(r"[\d@]", word)}


async def _verdict(check: Check, context: CheckContext) -> Verdict:
    return await resolve_unsure(await run_check(check, context), context)
