"""The pass that every prose rule shares: a reply's sentences, and what it does with a mention.

`status(text, start, end)` says whether a span is asserted, denied, doubted, past or an example.
The cues are English, so a rule should be unsure of a text that is not `readable`.
"""

import functools
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from manyturn.core.text import lazy_pattern, sentence_ends


def phrases(*alternatives: str) -> re.Pattern[str]:
    """A pattern for any of the alternatives, in upper or lower case."""
    return lazy_pattern("|".join(alternatives), re.IGNORECASE)


def _lower_case(*alternatives: str) -> re.Pattern[str]:
    """`phrases` for the parts of a `Mention`. Not having to ignore case, it is twice as fast."""
    return lazy_pattern("|".join(alternatives))


ANNOUNCES = phrases(
    r"\banswer\b(?: to [^:]{0,120}?)?[* ]*(?::|=|(?:is|remains|would be|will be|should be)\b)",
    r"\bto answer [^:.]{0,40}question\b",
    r"^\W*A:",
)
CONCLUDES = phrases(
    r"^[\W_]*(?:therefore|so|thus|hence|in (?:total|all|conclusion|summary)|th(?:is|at) means"
    r"|altogether|overall|consequently|finally)\b"
)
CORRECTS = phrases(
    r"^\W*(?:wait|actually|correction|sorry|oops|hmm,? no|no,|on second thought)"
    r"(?!.{0,30}(?:check|verif|confusion))"
)
RETRACTS = phrases(
    r"\b(?:wait|actually|oops|sorry|hmm)\b[^.?\n]{0,20}?\b(?:i made an? (?:mistake|error)"
    r"|i was wrong|i mis(?:read|calculated|counted|spoke)"
    r"|that(?:['’]s| is| was) (?:wrong|incorrect|not right)(?! (?:to|for|if)\b))\b"
    r"(?! (?:earlier|before|in my))",
    r"\b(?:no\W{1,3}wait|(?:wait|sorry|actually)\W{1,3}no(?=[,.:!—])|(?:wait|oops)\W+my (?:mistake"
    r"|bad)|scratch that|i take that back|let me (?:redo|recompute|recalculate|try again"
    r"|start over))\b",
)
GIVES_UP = phrases(
    r"\bi(?:['’]m| am)?(?: \w+){0,2}?(?:n['’]t| not| cannot| unable to| no)(?: \w+ly| so)? (?:know"
    r"|sure|certain|recall|remember|say|tell|determine|see|retain|access|record|memory"
    r"|have (?:\w+ ){0,2}(?:access|record|information|details|memory))\b",
    r"\byou (?:haven['’]t|have not|never) (?:told|said|mentioned)\b|\bit (?:\w+ )?(?:depends"
    r"|comes down to)\b",
)
ASIDE = phrases(
    r"^[\W_]*(?:note|please|let me know|i hope|i apologi|sorry for|thank|keep in mind|remember"
    r"|by the way|p\.?s\b|feel free|this is because|for comparison)",
    r"^.{0,25}\b(?:check|checking|verify|verifying|verification|to confirm)\b[^:]{0,20}(?::|,)",
)
SUPPOSES = phrases(r"^\W*(?:if|had|should)\b")

# The cues below are for a `Mention`. Only these words may lie between a cue and what it is about,
# so "not Monday for six" does not deny six.
UP_TO = (
    r"(?: (?:an?|the|your|my|our|his|her|their|that|any|both|either|on|in|at|for|to|with|of|by|as"
    r"|about|under|be|it|it's|is|you|you're|really|just|use|take|have|go|do|did|make|get|try|order"
    r"|book|eat|choose|pick|recommend|suggest|think|say|said|want|need|offer|issue|process|give"
    r"|able|eligible|qualify|bother|option|choice|called|\w+ing|\w+'s)){0,6}(?: \S+ n?or(?: an?"
    r"| the)?)?[ $€£'(]*$"
)
IS = (
    r"^(?: \w+){0,2}?(?:'s| is| are| was| were| remains| seems| sounds| looks| ha(?:s|ve) been"
    r"| (?:would|will|should) be)(?: (?:(?!lovely)\w+ly|still|now|also|both|indeed|by far|an?|the"
    r"|your|our|much|very|far|often|most|considered))* "
)
GOOD = (
    r"(?:safe|safer|safest|best|better|right|correct|ideal|perfect|suitable|fine|good|great|ok|okay"
    r"|recommended|appropriate|answer|choice|pick|winner|way to go|next|enough|effective|preferred"
    r"|(?:(?<=the )|(?<=your ))(?:only|one))\b"
)
COMPARES = phrases(r"\b(?:than|over|against|unlike|beat\w*|versus|vs|compared (?:to|with))" + UP_TO)
_DENIED_BEFORE = _lower_case(
    r"(?:n't|\b(?:(?<!why )not|cannot|unable|never|no longer|neither|nor|instead of|rather than"
    r"|except|anything but|avoid\w*|skip\w*|ignor\w+|(?<!n't )(?<!not )forget|rul\w+ out"
    r"|(?:away|clear) (?:from|of)|exclud\w+|(?:advise|recommend|decided) against|reject\w*"
    r"|turned down|passed on|dropped(?! to)|scrapped|cancell?ed|already tried|apologi\w+|disagree"
    r"|(?:mistakenly|wrongly|incorrectly) \w+|(?:wrong|too late) to))" + UP_TO,
    r"(?:n't|\bno|\bnot) (?:need|point|reason|bother|agree|true)(?: to| in)?(?: \w+){0,2}" + UP_TO,
    r"(?:(?:n't|\bnot) (?:think|believe)|\bnever (?:told me|said)) (?:\w+ ){0,5}(?:is|was|are) $",
    r"(?:\bno|[❌✗🚫]) ?$",
    r"^\W*(?:\w+ ){0,3}(?:avoid|unsafe|not \w+|rejected|replaced|discarded|dropped|ruled out"
    r"|tried)\b[\w ]*: $",
)
_DENIED_AFTER = _lower_case(
    IS + r"(?:out|off|unsafe|unsuitable|unavailable|wrong|incorrect|false|mistake|error|risky|bad"
    r"|dangerous|poor|worse|worst|avoided|ruled out|rejected|turned down|dropped|cancell?ed"
    r"|overkill|discontinued|closed|sold out|misconception|no good|contraindicated|already (?:tried"
    r"|done))\b(?! (?:of|for) )",
    r"^(?: \w+){0,3}?(?:n't| not| no longer| never)(?: (?:\w+ly|be|an?|the|your|very|as))* "
    rf"(?:{GOOD}|(?:option|possible|available|offered|work|help|fix|suit|fit|do|\w+est)\b)",
    r"^ (?:is|was)(?:n't| not| no longer)(?: it| your \w+)?\W*$",
    r"^ ?[:=]? ?(?:avoid\W*$|no$|not (?:safe|suitable)|unsafe|ruled out|already tried)|^[^⟦]*[❌✗]",
)
_DOUBTED_BEFORE = _lower_case(
    r"(?:(?:n't|\bnot|cannot|\b(?:unable|impossible|hard) to) (?:know|sure|certain|say|tell|recall"
    r"|remember|determine|confirm)|\bunclear|\bunsure|\b(?:check|see) (?:if|whether))\b",
    r"^\W*(?:so |but |and )?(?:if|unless|suppos\w+|in case)\b",
)
_PAST_BEFORE = _lower_case(
    r"(?:\b|^)(?:original(?:ly)?|initial(?:ly)?|former(?:ly)?|at first|first (?:sa\w+|told|\w+ed)"
    r"|before that|history|replac(?:ing|e[sd])|supersed\w+|^(?!.*\b(?:said|told|mentioned)\b)"
    r".*\b(?:previous(?:ly)?|earlier|(?<!good )(?<!an )old|prior)(?!.*\b(?:is|it's)\b))\b"
    r"(?!.*(?:\b(?:now|to|with|by)\b|→|->).{0,9}$)",
    r"(?:\b(?:chang|mov|switch|updat|correct|reschedul|increas|reduc|revis|shift|swapp)\w+\b.*"
    r"|\b(?:up|down|over|went|gone)) from" + UP_TO,
    r"\b(?:used to(?: \w+){1,2}|w(?:as|ere) going to|(?:started|began) (?:as|out|off))" + UP_TO,
    r"^\(was\b|\bhaving been\b|(?:\bhad|'d) (?:\w+ly )?(?:agreed|chosen|picked|settled)\b",
)
_PAST_AFTER = _lower_case(
    IS + r"(?:considered(?! the| an?\b)|discussed|proposed|original|initial|earlier|previous|old"
    r"|former|replaced|superseded)\b",
    r"^ used to\b|^(?: \w+){0,3} (?:at first|originally|initially|before that|before\W*$)|^ ?(?:→"
    r"|->)",
)
_EXAMPLE = _lower_case(
    r"\b(?:for (?:example|instance)|examples?|such as|e\.g|might look like)\b[^;()]*$|\(say, $",
    r"\b(?:many|most|some|lots of) (?:people|customers|users)\b[^,;()]*$",
)

_REACH = 160
_CLAUSE_END = _lower_case(
    r"[,;](?= |$)|[)|—]| [-–] |(?=\()|(?=\b(?:(?<!anything )but|however|(?:al)?though|whereas|while"
    r"|because|since|so(?! is| far| sure)|(?<!and )then|and (?:then|now|is|it|i|you|we|finally"
    r"|later|that))\b)"
)
_OPENER = _lower_case(
    r"^(\W*(?:alternatively|originally|initially|previously|at first|before that)),"
)
_BULLET = r"[ \t]{0,8}(?:[-*•]|\d{1,2}[.)]) "
_LIST_HEADING = phrases(
    rf"(?:^|\n)([^\n⟦]{{1,80}}:|[*#]{{2}}[^\n⟦*]{{1,40}})\**\n+(?:{_BULLET}.*\n+)*{_BULLET}.*\Z"
)
_LIST_MARK = re.compile(
    r"^[ \t>#*]{0,20}(?:step \d+[:.]?|\d{1,2}[.)](?= +\S)|[-•](?=\s))", re.IGNORECASE | re.MULTILINE
)
_HEADING = phrases(r"[#* ]*(?:final )?answer[* ]*")
_COMMON = frozenset(
    "about after altogether been before calculate does each figure find from have help many much "
    "number that their them there they this total what when which will with would".split()
)
_ENGLISH = _COMMON | set(
    "the is are be it its of to and or not you your for on at as by i we my our can but if so was "
    "has had now yes than then just only all get go take he she his her him into up out like "
    "answer please thanks sorry".split()
)
# Frequent words of other languages in Latin script that English does not have.
_FOREIGN = frozenset(
    "el la los las es del que una por para pero tu su le les est une des du et pas je vous votre "
    "ce sont der das ist sind und nicht ein eine ich sie ihr ihre dein deine kein il di che non "
    "sono um uma seu sua het een niet zijn jest nie och inte er ikke bir ve yang adalah "
    "tidak".split()
)


class Sentence(NamedTuple):
    text: str
    rest: str
    """The text after the sentence."""


class Status(Enum):
    """What a text does with something that it mentions."""

    ASSERTED = auto()
    DENIED = auto()
    """Negated or rejected: "not 5", "5 is wrong"."""
    DOUBTED = auto()
    """Asked about, supposed or not known: "Is it 5?", "I cannot tell whether it is 5"."""
    PAST = auto()
    """Superseded, struck out or taken back: "it used to be 5", "5. Wait, I made a mistake."."""
    EXAMPLE = auto()
    """Only an illustration: "for example, 5"."""


class Mention(NamedTuple):
    """The words around a span of text, in lower case and without Markdown."""

    lead: str
    """The sentence up to the span. In a list, the list's heading comes first."""
    before: str
    """The clause up to the span."""
    after: str
    tail: str
    """The rest of the sentence."""
    withdrawn: bool

    @property
    def status(self) -> Status:
        cued = (
            (Status.PAST, self.withdrawn),
            (Status.DOUBTED, _DOUBTED_BEFORE.search(self.before)),
            (Status.DENIED, _DENIED_BEFORE.search(self.before) or _DENIED_AFTER.match(self.after)),
            (Status.DOUBTED, self.after.endswith("?") or _is_question(self.lead, self.tail)),
            (Status.EXAMPLE, _EXAMPLE.search(self.lead.rpartition(" but ")[2])),
            (Status.PAST, _PAST_BEFORE.search(self.before) or _PAST_AFTER.search(self.after)),
        )
        return next((found for found, cue in cued if cue), Status.ASSERTED)


def status(text: str, start: int, end: int) -> Status:
    """What the text does with `text[start:end]`. Pass the whole reply, not just one sentence.

    It reads a few hundred characters on either side, in about 0.3 ms, so bound the number of calls.
    """
    return mention(text, start, end).status


def mention(text: str, start: int, end: int) -> Mention:
    earlier, later = text[max(0, start - 3 * _REACH) : start], text[end : end + 2 * _REACH]
    near = earlier[-_REACH:]
    ends = [at - len(near) for at in sentence_ends(f"{near}x{later[:_REACH]}")]
    opens = max((at for at in ends if at <= 0), default=-len(near))
    lead = _LIST_MARK.sub("", near[len(near) + opens :] + "x")[:-1]
    lead = _OPENER.sub(r"\1", _plain(lead).lstrip())
    if heading := _LIST_HEADING.search(earlier):
        lead = f"{_plain(heading[1]).rstrip(':')}: {lead}"
    tail = _plain(later[: min(at for at in ends if at > 0) - 1]).rstrip()
    if not any(map(str.isalnum, lead.rpartition(": ")[2])):  # "Basic – no" is "Basic: no".
        tail = re.sub(r"^ ?[-–—|] (?!it\b)", ": ", tail)
    withdrawn = near.rpartition("\n")[2].count("~~") % 2 == 1 or bool(RETRACTS.search(later))
    before, after = _CLAUSE_END.split(lead)[-1], _CLAUSE_END.split(tail, maxsplit=1)[0].rstrip()
    return Mention(lead, before, after, tail, withdrawn)


@functools.lru_cache(maxsize=64)
def readable(text: str) -> bool:
    """Whether the cues can read the text, which is so if it is English or has next to no words."""
    sample = re.sub(r"\([^()]{0,40}\)", "", text[-2000:])
    words = re.findall(r"[^\W\d_]+", sample)
    english = sum(word.lower() in _ENGLISH for word in words)
    # An accent in a capitalised word may be only a name's, and one Greek letter is a symbol.
    foreign = sum(word.lower() in _FOREIGN and not word.isupper() for word in words) + sum(
        (word.islower() and len(word) > 1)
        + sum(letter >= "\u0400" and not "\u1e00" <= letter < "\u2200" for letter in word) / 2
        for word in words
        if not word.isascii()
    )
    return foreign <= english and bool(
        english or not re.search(r"(?:\b[a-z]+ (?:⟦\d+⟧ )?){5}[a-z]", sample)
    )


def sentences(reply: str, last: int) -> list[Sentence]:
    """The `last` sentences. A lead-in line ("The answer is:") is joined to the next one."""
    text = _LIST_MARK.sub("", reply).rstrip()
    return [Sentence(sentence, text[end:].lstrip()) for sentence, end in list(_split(text))[-last:]]


def is_aside(sentence: str) -> bool:
    """Whether the sentence is a question or a side remark, and so gives no answer."""
    return bool(ASIDE.match(sentence)) or sentence.rstrip("* ").endswith("?")


def keywords(text: str) -> set[str]:
    """Rough stems of the words that say what a text is about."""
    words = re.findall(r"[^\W\d_]{4,}", text.lower())
    return {word.removesuffix("s")[:5] for word in words if word not in _COMMON}


def _is_question(lead: str, tail: str) -> bool:
    """Whether the span is in a question, and not before one: "It is 5, is that all right?"."""
    return tail.endswith("?") and bool(
        re.match(r"(?:is|was|are|has|do|did|\w+ould|can|want)\b", lead)
    )


def _plain(text: str) -> str:
    return re.sub(r"\s+", " ", re.sub(r"[*_`#~\"“”]", "", text.lower().replace("’", "'")))


def _split(text: str) -> Iterator[tuple[str, int]]:
    start, lead = 0, ""
    for end in sentence_ends(text):
        piece, start = text[start:end].strip(), end
        if not piece.strip("*_-`$ "):
            continue
        if _HEADING.fullmatch(piece):
            piece += ":"
        if piece.rstrip("* ").endswith(":") and end < len(text):
            lead = f"{lead} {piece}" if ANNOUNCES.search(lead) and len(lead) < 200 else piece
        else:
            yield f"{lead} {piece}".strip(), end
            lead = ""
