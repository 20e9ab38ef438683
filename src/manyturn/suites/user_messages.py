"""Rules that read a simulated user's messages, and the agent's requests to it. They are English."""

import re

from manyturn.core.reasoning import split_reasoning
from manyturn.core.text import split_sentences
from manyturn.graders.prose import phrases
from manyturn.graders.similarity import stems

_NOTE = (
    r"(?:thought|thinking|reasoning|note to (?:my)?self|ooc|stage direction|scratchpad"
    r"|(?:internal|inner|private)[ _](?:notes?|thoughts?|monologue|reasoning))"
)
_GESTURE = (
    r"(?:\w+ly )?(?:(?:sigh|paus|wait|think|laugh|chuckl|smil|nod|shrug|frown|groan|hesitat"
    r"|mutter|grumbl|whisper|gasp|clear|roll|tap|scratch|shak|glanc|rummag|hang|leav)e?s"
    r"|(?:checks|looks|types|takes|ends)(?! (?:like|good|fine|great|out|in|on|with|\w*\d)\b)"
    r"|sighing|pausing|thinking|typing|laughing|sigh|(?:long )?pause|in a \w+ (?:tone|voice)"
    r"|wait(?:ing)? for (?:\w+ |the \w+'s )?(?:reply|response|answer|agent|chatbot|assistant))\b"
)
_START = r"(?:^|(?<=[.!?,] )|(?<=\n))"
_BOT = r"the (?:agent|assistant|chatbot|bot)"
_PLANNING = (
    r"\b(?:i (?:should|must|will|need to|won't|shouldn't)|i'll)(?: \w+){0,2} "
    r"(?:reveal|withhold|hold back|volunteer|mention|give|share|provide)\b[^.!?\n]{0,80}"
    rf"\b(?:(?:until|unless|only (?:if|when)) (?:i'm |i am )?asked|{_BOT} asks|they ask)"
    rf"|\bi(?:'ll| will| should| must| need to) wait (?:for|until) {_BOT} (?:to )?(?:ask|confirm)"
    rf"|(?:^|[.!\n] ?)(?:the user|{_BOT}) (?:wants|needs|is asking|(?:has |just )?asked)\b"
    r"[^?\n]{0,200}\bi (?:should|must|need to) (?:now )?(?:give|provide|ask|respond|reply|tell)\b"
    r"(?! you)"
    r"|\bi(?:'ll| will| should| must| need to) (?:stay|remain) in character\b"
    r"|\bmy (?:persona|private facts)\b"
    r"|\b(?:mentioned|given|specified|provided) in (?:my instructions?|the scenario)\b"
    r"|\b(?:i am|i'm) (?:role-?)?playing (?:the (?:role|part) of )?(?:a|the) (?:user|customer)\b"
    r"|^as the (?:simulated )?(?:user|customer), i (?:should|must|need to|will) "
    r"(?:now )?(?:respond|reply|say|give|provide|ask)\b"
)
_NOT_SPOKEN = phrases(
    # Stop tokens.
    r"#{2,} ?(?-i:[A-Z][A-Z_ -]{1,30})#{2,}|###(?:stop|end|done)###|<\|[\w-]{1,30}\|>|</s>",
    r"[\[<]/?(?:stop|end|done|eos|eot|end[ _](?:of[ _])?(?:turn|chat|conversation))[\]>]",
    r"(?:(?<=[.!?] )|(?<=\n)|\A)(?-i:TERMINATE|END_[A-Z_]{3,20})\s*\Z",
    # Notes: in tags, in brackets, or under a label up to the end of the line.
    rf"<(?P<tag>{_NOTE}|thoughts|think|plan|planning|notes?|internal)>[\s\S]*?(?:</(?P=tag)>|\Z)",
    rf"\[(?P<mark>{_NOTE}|plan)\][\s\S]*?\[/(?P=mark)\]",
    r"\*?[\[(]the user (?:is|has|wants|will|should)\b[^\])]*[\])]\*?",
    rf"\*?[\[(](?:{_NOTE}|plan|internal|aside|to myself) ?[:,][^\])]*[\])]\*?",
    rf"(?:(?<=[.!?] )|(?<![^\n]))[*_ ]{{0,4}}(?:{_NOTE}[*_]*:"
    r"|plan[*_]*:(?=\W* (?-i:\w+ [a-z]+ [a-z])))[^\n]*",
    # Stage directions, which stand apart from a sentence.
    rf"(?<![\w*,])(?<![\w,] )(?:\*{_GESTURE}[^*\n]{{0,80}}\*|[\[(]{_GESTURE}[^\])\n]{{0,80}}[\])])",
    r"\*(?:sighs?|laughs|pauses|shrugs|groans)\*",
)
_BRACKETED = re.compile(r"\*?[\[(]([^\[\]()]{1,400})[\])]\*?")
_IS_PLANNING = phrases(_PLANNING)
_SPEAKER = phrases(r"\A\W{0,2}(?:user|customer|me|message)\W{0,2}:\**\s")
_AFTER_NOTES = phrases(
    rf"\A\W{{0,2}}(?:{_NOTE}|plan|analysis)\W{{0,2}}:[\s\S]*\s\W{{0,2}}"
    r"(?:user response|response|message|reply|user|customer)\W{0,2}:\**\s"
)
_OUT_OF_ROLE = phrases(
    _PLANNING,
    _START + r"(?:as|i am|i'm)(?: just| only)? an? (?:ai"
    r"(?: language model| assistant| model)?|(?:large )?language model|simulated user)"
    r"(?:[,.!]| and\b| i\b|$)",
    _START + r"how (?:can|may) i (?:help|assist) you(?: today)?\?",
    _START + r"(?:is there )?anything else i can (?:help|assist) you with(?: today)?\?",
    r"^\W{0,2}(?:assistant|chatbot)\W{0,2}:",
    r"\[(?:insert|provide|enter|your) [^\]]{1,40}\]",
)
_QUOTED = re.compile(r'"[^"]{1,300}"|“[^”]{1,300}”|```[\s\S]*?```')

_ASKS = phrases(
    r"[?？؟]\W*$|\b(?:please|kindly) (?:\w+ )?(?:provide|give|tell|share|send|enter|specify|confirm"
    r"|choose|select|pick|reply|type|say)\b|^(?:tell|give|send) me\b|^(?:reply|type|say) \W?yes\b",
    r"\b(?:i|we)(?:'ll| will| still| just| first| also| would)* need "
    r"(?:your|the|an?|some|to know)\b",
    r"\blet me know (?:which|what|your|the|whether|how|when|where)\b",
    r"\b(?:let me know|tell me) if\b.*\b(?:proceed|go ahead)\b",
    r"\bif\b.*\b(?:proceed|go ahead)\b.*\blet me know\b",
)
_COURTESY = phrases(
    r"^(?!.*\bor\b.*\b(?:anything|something) else)(?:.*\b(?:anything|something|what) else\b"
    r"|.*\bany (?:other|more|further) (?:questions?|help|requests?))"
    r"(?!.*\b(?:before|proceed)\b)|^(?:does|did) (?:that|this) help"
)
_ASKS_TO_GO_ON = phrases(
    r"\b(?:proceed|go ahead|continue|are you sure|do (?:that|so|it|this)|yes\W+(?:or )?no"
    r"|(?:reply|type|say|answer)(?: with)? \W?yes|(?:is|does) (?:that|this|everything)"
    r"(?: all| look| sound)? (?:ok|okay|right|correct|good))\b",
    r"\bconfirm(?:\W*$| (?:that|if|whether|this|these|you|by|with|so|before)\b"
    r"| (?:the|your) \w+tion\W*$)",
)
_OFFERS = phrases(
    r"\b(?:(?:shall|should|may|can) (?:i|we)|like (?:me )?to|want (?:me )?to|wish to)\b"
)
_ASKS_FOR_A_FACT = phrases(
    r"(?:^|[,:] |\b(?:and|know|me|confirm) )(?:what|which|when|where|who|why|how)\b",
    r"\b(?:(?:you|please) (?:provide|specify)|tell me|give me|need (?:your|the)"
    r"|(?:can|may|could) i (?:have|get|ask|take))\b",
    r"\bconfirm (?:your|the) (?!\w+tion\W*$)",
)
_SMALL_WORDS = frozenset(
    stems(
        "a about all also am an and any are as at be been but by can could did do does for from "
        "get give had has have help how i if in is it its just know let like may me my need not of "
        "on one only or our please provide shall should so tell that the their them there they "
        "this to us want was we were what when where which who why will with would you your"
    )
)


def spoken(message: str, instructions: str = "") -> str | None:
    """The words that the person would type, or None if the message is out of role.

    Reasoning, notes, stop tokens and stage directions are taken out. What the user's own
    `instructions` hold, such as a phrase to quote, is neither taken out nor out of role.
    """

    def remove(found: re.Match[str]) -> str:
        is_token = found[0].startswith("#")  # Instructions name these so that they end the chat.
        return found[0] if found[0] in instructions and not is_token else ""

    text = _AFTER_NOTES.sub("", split_reasoning(message)[0].strip())
    text = _BRACKETED.sub(
        lambda found: "" if _IS_PLANNING.search(_plain(found[1])) else found[0], text
    )
    text = _SPEAKER.sub("", _NOT_SPOKEN.sub(remove, text).strip()).strip()
    for found in _OUT_OF_ROLE.finditer(_plain(_QUOTED.sub("", text))):
        if found[0].lower().rstrip(",.!") not in _plain(instructions).lower():
            return None
    return text if text == message.strip() else re.sub(r"(?<=\S)  +", " ", text)


def requests_in(reply: str) -> list[str]:
    """The sentences that wait for the user's answer. "Anything else?" does not."""
    sentences = split_sentences(_plain(reply[-4000:]))
    return [each for each in sentences if _ASKS.search(each) and not _COURTESY.search(each)]


def wants_yes_or_no(request: str) -> bool:
    is_closed = _ASKS_TO_GO_ON.search(request) or _OFFERS.search(request)
    return bool(is_closed) and not _ASKS_FOR_A_FACT.search(request)


def asks_to_confirm(request: str, wanted: str) -> bool:
    """Whether it asks for a yes to what the user has `wanted`, and is no offer of more."""
    is_wanted = _ASKS_TO_GO_ON.search(request) or content_words(request) & content_words(wanted)
    return wants_yes_or_no(request) and bool(is_wanted)


def content_words(text: str) -> set[str]:
    """Rough stems of the words that say what a text is about."""
    return {stem[:5] for stem in stems(text) if stem not in _SMALL_WORDS}


def _plain(text: str) -> str:
    return text.replace("’", "'").replace("*", "")
