"""Patterns for the words around a mention that endorse an option, reject it or set it aside.

A pattern named `…_BEFORE` is searched for in the text that leads up to the mention, and one named
`…_AFTER` in the text that follows it. Both are lower case, free of Markdown, and within a clause.
"""

from manyturn.graders.prose import phrases

# Only these words may lie between a cue and its option: "not Monday for six" does not reject six.
_UP_TO = (
    r"(?: (?:an?|the|your|my|that|any|both|either|on|in|at|for|to|with|of|be|it|is|you|really|just"
    r"|use|take|have|go|do|did|make|get|try|order|book|eat|choose|pick|recommend|suggest|think|want"
    r"|need|bother|option|\w+ing)){0,6} ?$"
)
_IS = (
    r"^(?: \w+){0,2}?(?:'s| is| are| was| were| remains| seems| sounds| (?:would|will|should) be)"
    r"(?: (?:\w+ly|still|now|also|both|indeed|by far|a|an|the|your|our|much|very|far"
    r"|often|most|considered))* "
)
_IS_NOT = r"^(?: \w+){0,3}?(?:n't| not| no longer| never)(?: (?:\w+ly|be|an?|the|your|very|as))* "
_GOOD = (
    r"(?:safe|safer|safest|best|better|right|correct|ideal|perfect|suitable|fine|good|great|ok"
    r"|okay|recommended|appropriate|answer|choice|pick|winner|way to go|next"
    r"|effective|preferred|(?:(?<=the )|(?<=your ))(?:only|one))\b"
)
_CHANGE = r"\b(?:chang|mov|switch|updat|correct|reschedul|increas|reduc|revis|shift|swapp)\w+"

REJECTS_BEFORE = phrases(
    r"(?:n't|\b(?:(?<!why )not|cannot|never|no longer|neither|nor|instead of|rather than|except"
    r"|avoid\w*|skip\w*|(?<!n't )(?<!not )forget|rul\w+ out|(?:away|clear) (?:from|of)|exclud\w+"
    r"|(?:advise|recommend|decided) against|reject\w*|turned down|dropped|scrapped|cancell?ed"
    r"|already tried|apologi\w+|(?:mistakenly|wrongly|incorrectly) \w+))" + _UP_TO,
    r"(?:n't|\bno|\bnot) (?:need|point|bother)(?: to| in)?(?: \w+){0,2}" + _UP_TO,
    r"\b(?:don't know|not sure|can't (?:tell|say|recall|remember)) (?:if|whether)\b",
    r"(?:(?:n't|\bnot) (?:think|believe)|\bnever (?:told me|said)) (?:\w+ ){0,5}(?:is|was|are) $",
    r"(?:(?:n't|\bnot) (?:agree|true|available|free)|\bdisagree)" + _UP_TO,
    r"(?:\bno|[❌✗🚫]|\bwrong to say) ?$",
    r"^\W*(?:\w+ ){0,3}(?:avoid|unsafe|not \w+|rejected|replaced|ruled out|tried)\b[\w ]*: $",
)
REJECTS_AFTER = phrases(
    _IS + r"(?:out|off|unsafe|unsuitable|unavailable|wrong|incorrect|mistake|error|risky|dangerous"
    r"|bad|poor|worse|worst|avoided|ruled out|rejected|turned down|dropped|cancell?ed|replaced"
    r"|misconception|no good|contraindicated|already (?:tried|done))\b",
    _IS_NOT + rf"(?:{_GOOD}|(?:option|possible|available|work|help|fix|suit|fit|do|\w+est)\b)",
    r"^ (?:is|was)(?:n't| not| no longer) your \w+\W*$",
    r"^ ?[:=]? ?(?:avoid|no$|not (?:safe|suitable)|unsafe|ruled out|already tried|❌|✗)",
)
QUALIFIES_AFTER = phrases(r"^ (?:with|that|containing|made)\b")
UNTRIED_BEFORE = phrases(r"(?:n't|\bnot)(?: yet)? (?:tried|done|\w+ed)" + _UP_TO)
REPLACES_BEFORE = phrases(
    _CHANGE + r"\b.* to(?: an?| the)? ?$",
    r"(?:\b(?:then|finally) to|\bnow|→|->|\b(?:you|really) meant)" + _UP_TO,
)
CORRECTS = phrases(
    r"^\W*(?:(?:wait|actually|correction|sorry|oops|no,)\W+)+(?:it(?:'s| is) )?⟦\d+⟧[\s.!]*$"
)
LEAVES_BEFORE = phrases(_CHANGE + r"\b.* from" + _UP_TO)
PAST_BEFORE = phrases(
    r"\b(?:original\w*|initial\w*|previous\w*|former\w*|at first|first (?:said|\w+ed)|used to"
    r"|earlier|already|tried|considered|weighed|proposed|thought|replacing|normally|ordinarily)\b"
)
PAST_AFTER = phrases(_IS + r"(?:considered(?! the| an?\b)|discussed|proposed|original|earlier)\b")
DONE_BEFORE = phrases(r"\b(?:you|you've|have|and) \w+ed(?: off)?(?: the| your)? $")
COMPARES_BEFORE = phrases(
    r"\b(?:than|over|against|unlike|beat\w*|versus|vs|compared (?:to|with))" + _UP_TO
)
CONCEDES_BEFORE = phrases(
    r"^\W*(?:\(|(?:although|though|while|whereas|since|because|despite|then|after)\b[^:]*$)"
)
DIGRESSES = phrases(
    r"\b(?:(?:people|many|often|might|may|you|you'd) (?:think|assume|believe)|mistaken for"
    r"|most people|confus\w+|second[- ]\w+est|the others?|separately|can always|can wait"
    r"|another (?:day|night|time))\b",
)
CONDITION = phrases(r"\b(?:if|unless|in case)\b")
SUPPOSES = phrases(r"^\W*(?:(?:but|however|or) )?(?:if|unless|otherwise)\b", r"\?\W*$")
ALSO_BEFORE = phrases(
    r"\b(?:alternatively|another (?:\w+ )?(?:option|choice|possibility))\b",
    r"(?:\b(?:could|can|might|may) also(?: consider)?|^\W*or(?: maybe| perhaps)?)" + _UP_TO,
)
LIKEWISE_BEFORE = phrases(
    r"^\W*(?:and )?(?:so (?:is|does)|same (?:goes )?for)" + _UP_TO,
    r"\w or (?:\w+(?: off)? the )?$|^ or \w+(?: off)? the $",
)
ALSO_AFTER = phrases(
    rf"^(?: \w+){{0,2}} also (?:be )?(?:an? )?(?:{_GOOD}|works?\b|option|possible)",
    rf"(?:{_GOOD}|works?)(?: \w+)?,? (?:too|as well)\W*$",
    r"\b(?:fallback|backup|runner-up)\b",
)
ENDORSES_BEFORE = phrases(
    r"(?:\b(?:recommend\w*|suggest|choose|chose|pick|picked|take|try|order|book|use|go (?:with|for)"
    r"|went (?:with|for)|going with|opt(?:ed)? for|stick\w* (?:with|to)|stand by|settled on|leaves"
    r"|left with|i'd say|decided|agreed|sign up|still|indeed|actually|definitely)"
    r"|\b(?:answer|choice|option|bet|pick|recommendation|step|left|works[\w ]*)(?: is| would be|:))"
    + _UP_TO,
    r"[✅✓] ?$",
)
ENDORSES_AFTER = phrases(
    r"^(?! was| were)" + _IS + _GOOD,
    r"^(?: \w+){0,2} (?:works|suits|fits|won(?!')|it is|instead\W*$|next\b)",
    r"^\W*[✅✓]",
)
WITHDRAWS = phrases(
    r"⟧[^⟦]*\bbut (?:not for you|you(?:'re| are| have| can)|your|given|with your)\b"
)
STATES_BEFORE = phrases(
    r"(?<!\bthere)(?:'s|'re| is| are| be|:)(?: \w+ing)?(?: (?:on|in|at|to|for|an?|the))* ?$"
)
ORDERS_BEFORE = phrases(
    r"^\W*(?!(?:and|but|so|or|in|on|at|of|as|for|with|even|both|\w+ed|\w+ing) )\w+(?: off)? the $"
)
CONTRASTS = phrases(r"^\W*(?:but|however|so|therefore)\b")
UNDECIDED = phrases(
    r"\ball (?:\w+ ){0,2}are (?:\w+ )?" + _GOOD,
    r"\b(?:can['’]t go wrong|it depends|which (?:\w+ )?d(?:o|id) you mean)\b",
)
CLEARS = phrases(
    r"\b(?:no|not|non|never|free|without|unlike|unrelated|different|safe\w*|avoids?|alternative"
    r"|despite|outside|instead|for|given|can|may|might|less|least|low\w*|mild\w*)\b|n't"
)
DENIES = phrases(r"^(?: \w+){0,2}?(?:n't| not| never)\b")
