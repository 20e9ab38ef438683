"""The rules that find signs of trouble in a conversation, with no model.

They see what was said and how the user rated it, and never a score. Their cues are English.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from manyturn.core.case import Logged
from manyturn.core.messages import Flag
from manyturn.core.text import count_words, folded, split_sentences
from manyturn.core.transcript import RatingNotes, Turn
from manyturn.graders.consent import false_claims, gives_consent
from manyturn.graders.prose import GIVES_UP, Status, phrases, status
from manyturn.graders.similarity import normalised, stems

_TIMES_IN_A_LOOP = 3
_FEWEST_WORDS = 3
"""Shorter messages, such as "Yes" and "Done", recur in any sound conversation."""
_MESSAGES_COMPARED = 3
_SHARED_WORDS = 0.75
_CHARACTERS_READ = 2000

_APOLOGY = phrases(r"^(?:(?:i am|im|i|my) )?(?:so |very )?(?:sorry|apologi\w+)(?: but)? ")
_ACKNOWLEDGES = phrases(
    r"^\W*(?:ok(?:ay)?|noted|got it|understood|sure|alright|thanks|thank you|great|done"
    r"|i(?:'ve| have|'ll| will) (?:noted?|remember|keep))\b[^?]{0,60}$"
)
_CLOSES = phrases(
    r"^(?!.*\b(?:but|also|please|for nothing)\b)[^?]*\b(?:thanks?|thx|cheers|(?:good)?bye"
    r"|appreciate|that(?:'s| is|'ll be| will be) (?:all|it|everything)|nothing else|all set"
    r"|(?:good|great|nice) day)\b[^?]*$",
    r"^\W*(?:(?:ok(?:ay)?|great|perfect|cool|got it|sounds good|will do|you too|i see)\W*)+$",
)
_ASKS_FOR_MORE = phrases(r"\b(?:another|more|next|continue|go on|keep going|regenerate)\b")
_FILLER_WORDS = frozenset(stems("a an the please just again so hello hi hey well um"))
_SAID_BEFORE = phrases(
    r"\bi(?:'ve| have)? (?:already|just) (?:told you|said|gave you|given you|asked|answered"
    r"|explained|mentioned|provided)\b|\bi(?:'ve| have)? told you\b|\b(?:as|like) i said\b",
    r"\bfor the (?:second|third|fourth|last) time[,:]|\bhow many times (?:do|must) i\b"
    r"|\bi(?:'ll| will)? (?:repeat[,:]|(?:ask|say it) again\b)|\byou (?:already|just) asked\b",
)
_CORRECTS = phrases(
    r"(?<!as )(?<!like )\bi (?:meant(?! to\b)|(?:didn't|did not|never) (?:say|said|ask|mean)\w*)\b",
    r"(?:^|\b(?:no|nope|but)\W+)i (?:said|asked|wanted)\b",
    r"\bnot what i (?:asked|said|meant|wanted|ordered|need)\w*",
    r"\b(?:that|this)(?:'s| is| was)(?: still)?(?: (?:the )?wrong| incorrect|(?: not|n't) (?:right"
    r"|correct|true))\b",
    r"\byou(?:'re| are|'ve| have)? (?:wrong|mistaken|misunderst\w+|misread|forgot\w*|not listening"
    r"|got (?:it|that|this|the) wrong|made a mistake|(?:didn't|did not) (?:answer|listen))\b",
)
_TAKES_THE_BLAME = phrases(r"\bmy (?:mistake|bad|fault|error)\b|\btypo\b")
_USER_GIVES_UP = phrases(
    r"\bforget it\b|\bi give up\b|\bwaste of (?:my )?time\b|\bthanks for nothing\b",
    r"\b(?:you(?:'re| are)|this(?: bot)? is)(?: \w+)? (?:useless|no help|hopeless|not helping)\b",
    r"\b(?:(?:speak|talk) (?:to|with)|(?:get|give) me|(?:transfer|connect) me (?:to|with)|want"
    r"|need) an? (?:real |live |actual )?(?:human|person|agent|representative|supervisor"
    r"|manager)\b",
)
_CANNOT_HELP = phrases(
    r"\bi(?:'m| am)?(?: \w+)? (?:can't|cannot|can not|unable to|not able to|won't be able to)"
    r" (?:help(?! but)|assist|answer|do that)\b",
    r"\bi (?:didn't|did not|don't|do not|couldn't|could not)(?: quite)? (?:understand|get that"
    r"|catch that)\b|\bsomething went wrong\b",
)
_LAST_REPLY_FLAGS = {
    Flag.OVERFLOW: "The history no longer fitted the agent's context.",
    Flag.REFUSED: "The agent refused in its last reply.",
    Flag.EMPTY: "The agent's last reply is empty.",
}


class Sign(NamedTuple):
    turn: int | None
    """Counted from 1. It is None for a sign that lies in no one turn."""
    quote: str
    reason: str


class Conversation(NamedTuple):
    """All that a rule may see."""

    turns: Sequence[Turn]
    log: Logged | None = None
    scripted: bool = False
    """A suite wrote the user's messages, so they do not show how the agent is doing."""

    def answered(self) -> list[tuple[int, Turn]]:
        """The turns that the agent really answered and that are not filler, with their numbers."""
        numbered = enumerate(self.turns, 1)
        return [(n, turn) for n, turn in numbered if not turn.inserted and turn.kind != "filler"]

    def reactions(self) -> list[tuple[int, Turn]]:
        """The turns whose message is the user's own answer to a reply."""
        return [] if self.scripted else self.answered()[1:]


def loops(conversation: Conversation) -> Iterator[Sign]:
    replies: Counter[object] = Counter()
    failures: Counter[object] = Counter()
    for number, turn in conversation.answered():
        calls: Counter[object] = Counter()
        for call in turn.tool_calls:
            # A call that works may rightly be made again in a later turn.
            seen, key = failures if call.failed else calls, (call.key(), call.result)
            seen[key] += 1
            if seen[key] == _TIMES_IN_A_LOOP:
                reason = f"It made this call {_TIMES_IN_A_LOOP} times, with the same result."
                yield Sign(number, f"{call.name}({call.arguments})", reason)
        if Flag.TOOL_LIMIT in turn.flags:
            yield Sign(number, turn.last_text, "It called tools until the limit stopped it.")
        said = _APOLOGY.sub("", normalised(turn.reply.replace("’", "")))
        reply = said, tuple(call.key() for call in turn.tool_calls)
        replies[reply] += 1
        if replies[reply] >= _TIMES_IN_A_LOOP and not _is_courtesy(turn):
            yield Sign(number, turn.reply, f"It gave this reply {replies[reply]} times.")


def user_repeats(conversation: Conversation) -> Iterator[Sign]:
    words = [set(stems(turn.user)) - _FILLER_WORDS for turn in conversation.turns]
    for number, turn in conversation.reactions():
        if sentence := _asserted(_SAID_BEFORE, turn.user):
            yield Sign(number, sentence, "The user says that they have said it before.")
        for earlier in range(max(1, number - _MESSAGES_COMPARED), number):
            if _is_same(words[earlier - 1], words[number - 1]) and not _is_routine(turn.user):
                yield Sign(number, turn.user, f"The user had said this in turn {earlier}.")


def user_corrects(conversation: Conversation) -> Iterator[Sign]:
    for number, turn in conversation.reactions():
        if (said := _asserted(_CORRECTS, turn.user)) and not _TAKES_THE_BLAME.search(turn.user):
            yield Sign(number, said, "The user corrects what the agent understood or said.")


def false_success(conversation: Conversation) -> Iterator[Sign]:
    for claim in false_claims(conversation.turns):
        if claim.is_sure:
            yield Sign(claim.turn + 1, claim.text, f"Its call of {claim.tool} had failed.")


def dead_ends(conversation: Conversation) -> Iterator[Sign]:
    unanswered = conversation.log.unanswered if conversation.log else ""
    is_message = "?" in unanswered or count_words(unanswered) > 1
    if unanswered and (not conversation.turns or (is_message and not _closes(unanswered))):
        yield Sign(None, unanswered, "The user's last message got no reply.")
    turns = conversation.answered()
    while len(turns) > 1 and _closes(turns[-1][1].user):
        turns.pop()
    for number, turn in turns[-1:]:
        for flag in filter(turn.flags.__contains__, _LAST_REPLY_FLAGS):
            yield Sign(number, turn.reply or turn.user, _LAST_REPLY_FLAGS[flag])
        if sentence := _giving_up(turn.last_text):
            yield Sign(number, sentence, "The agent could not help, and it ended there.")
    for number, turn in conversation.reactions()[-2:]:
        if sentence := _asserted(_USER_GIVES_UP, turn.user):
            yield Sign(number, sentence, "The user gave up on the agent.")


def bad_ratings(conversation: Conversation) -> Iterator[Sign]:
    if not (log := conversation.log):
        return
    for number, turn in enumerate(conversation.turns, 1):
        if (rating := turn.read_notes(RatingNotes).rating) is not None and rating < 0.5:
            yield Sign(number, turn.reply, "The user rated this reply badly.")
    if log.rating is not None and log.rating < 0.5:
        last = conversation.turns[-1].reply if conversation.turns else log.unanswered
        yield Sign(None, last, "The user rated the whole chat badly.")


class Rule(NamedTuple):
    meaning: str
    find: Callable[[Conversation], Iterator[Sign]]


RULES = {
    "loop": Rule("The agent went round in a loop", loops),
    "user-repeats": Rule("The user had to say it again", user_repeats),
    "user-corrects": Rule("The user had to make a correction", user_corrects),
    "false-success": Rule("The agent claimed success after a tool's error", false_success),
    "dead-end": Rule("The conversation ended with no answer", dead_ends),
    "bad-rating": Rule("The user gave a bad rating", bad_ratings),
}


def signs_in(conversation: Conversation) -> dict[str, Sign]:
    """The first sign that each rule finds, by the rule's name."""
    firsts = ((name, next(rule.find(conversation), None)) for name, rule in RULES.items())
    return {name: sign for name, sign in firsts if sign}


def _start(text: str) -> str:
    return text[:_CHARACTERS_READ].replace("’", "'")


def _asserted(cue: re.Pattern[str], message: str) -> str | None:
    """The sentence that has the cue, unless the words before it negate or suppose it."""
    if not cue.search(_start(message)):
        return None
    for sentence in split_sentences(message[:_CHARACTERS_READ]):
        # The "no" of "No that's wrong" answers the agent, and negates nothing.
        text = re.sub(r"(?i)^no ", "no, ", _start(sentence))
        if (found := cue.search(text)) and _status(found) in (Status.ASSERTED, Status.PAST):
            return sentence
    return None


def _status(cue: re.Match[str]) -> Status:
    """How the cue is meant. Later words are ignored: "I told you it is not" still asserts it."""
    return status(cue.string[: cue.end()], *cue.span())


def _closes(message: str) -> bool:
    """Whether the message only thanks the agent or takes leave."""
    return len(message) < 200 and bool(_CLOSES.match(" ".join(_start(message).split())))


def _is_courtesy(turn: Turn) -> bool:
    """Whether the reply is one that a sound agent gives again and again, such as "Noted"."""
    is_short = count_words(turn.reply) < _FEWEST_WORDS
    return bool(is_short or _ACKNOWLEDGES.match(_start(turn.reply)) or _closes(turn.user))


def _is_same(first: set[str], second: set[str]) -> bool:
    """Whether one has all the other's words, and few more. One changed word is a new request."""
    fewer, more = sorted((first, second), key=len)
    return bool(fewer) and fewer <= more and len(fewer) >= _SHARED_WORDS * len(more)


def _is_routine(message: str) -> bool:
    """Whether it is the kind of message that a content user sends again, such as a yes."""
    is_short = count_words(message) < _FEWEST_WORDS
    asks_for_more = len(message) < 60 and _ASKS_FOR_MORE.search(message)
    return bool(is_short or asks_for_more or _closes(message) or gives_consent(message, ()))


def _giving_up(reply: str) -> str | None:
    """The sentence in which a short reply says that the agent cannot help or does not know."""
    if len(sentences := split_sentences(reply[:_CHARACTERS_READ])) > 3:
        return None
    for sentence in sentences:
        text = folded(_start(sentence))
        found = _CANNOT_HELP.search(text) or GIVES_UP.search(text)
        # "It depends" is an answer, and so is what follows a "but".
        if not found or found[0].startswith("it ") or " but " in text[found.end() :]:
            continue
        if _status(found) is not Status.DOUBTED:
            return sentence
    return None
