"""Patterns for how firmly a reply offers an option that it asserts.

A pattern named `…_BEFORE` is searched for in the clause up to the mention, and one named `…_AFTER`
in the rest of that clause. Negation, doubt, examples and past values are in `graders.prose`.
"""

from manyturn.graders.prose import GOOD, IS, UP_TO, phrases

_MILD = r"(?:good|great|fine|ok|okay|safe|suitable|effective)\b"

ANNOUNCES_BEFORE = phrases(
    r"(?:^\W*|\b(?:final|the|my|correct|short) |: )(?:answer|conclusion"
    r"|verdict)(?: \([^()]*\))? ?[:=][^⟦]*$|(?:\\boxed ?\{|<answer>)[^⟦]*$",
    r"\banswer(?: to [^:]{0,99}?)? (?:is|remains|\w+ould be|will be)(?::| still)?" + UP_TO,
    r"^\W*(?:\w+ )?(?:wait|actually|correction|sorry(?=\W+(?:no|it)\b)|oops)\W+(?:no\W+|that(?:'s"
    r"| is) wrong\W+)?(?:it\b[\w' ]{2,10} )?$",
)
REPLACES_BEFORE = phrases(
    r"\b(?:(?:chang|mov|switch|updat|correct|reschedul|reassign|increas|reduc|revis|shift|swapp)ed"
    r"|(?:went|gone|chang\w+|switch) from)\b.* to(?: an?| the)? $",
    r"(?:\b(?:then to|(?<!for )now|became|meant|ended (?:up|on)|(?:these days|finally|ultimately)"
    r"(?: \w+){0,2}|current(?:ly)?(?: \w+){0,4}:?)|→|->)" + UP_TO,
    r"\b(?:latest|most recent\w*|last (?:one|thing|stated|said|told))\b[^⟦]*$",
)
REPLACES_AFTER = phrases(
    IS + r"(?:latest|recent|current|newest)\b",
    r"^ (?:now|at the moment|these days|after all)\W*$|^ \((?:current|latest|most rec|now|final)",
)
NO_ANSWER = phrases(r"(?:^|\n)\W*(?:final )?answer\W{0,3}:[^⟦]*\Z")
UNDECIDED = phrases(
    rf"\ball (?:\w+ ){{0,2}}are (?:\w+ )?{GOOD}|\bwhich (?:\w+ ){{0,3}}(?:is|sounds|you)\b.*\?"
)
ENDORSES_BEFORE = phrases(
    r"(?:\b(?:recommend\w*|suggest|choose|chose|pick|picked|select|take|try|order|book|use|get"
    r"|picking|choosing|(?:go|went|going) (?:with|for)|opt(?:ed)? for|stick\w* (?:with|to)|stand by"
    r"|settled on|leaves|left with|i(?:'d| would) say|i (?:think|believe)|decided|agreed|sign up"
    r"|still|indeed|actually|definitely|you(?:'ll)? (?:want|need)|towards?|vote goes|(?:classif"
    r"|categori[sz])\w+ \w+ as)|\b(?:choice|option|bet|pick|recommendation|step|left"
    r"|works[\w ]*)(?: is| would be|:))" + UP_TO,
    r"[✅✓] ?$",
)
ENDORSES_AFTER = phrases(
    rf"^(?! was| were){IS}(?!{_MILD})(?:{GOOD}|(?:all|what|for) you\b)",
    r"^(?: \w+){0,2} (?:suits|fits|wins|won(?!')|it is|instead\W*$|next|all the way|was (?:chosen"
    r"|picked)|makes (?:\w+ ){0,2}sense)\b|[✅✓]",
)
PRAISES_AFTER = phrases(rf"^(?! was| were){IS}{_MILD}|^(?: \w+){{0,2}} works\b")
UNTRIED_BEFORE = phrases(r"(?:n't|\bnot)(?: yet)? (?:tried|done|go wrong with)" + UP_TO)
STATES_BEFORE = phrases(
    r"(?<!\bthere)(?:'s|'re| is| are| be|:| [-–—|])(?: \w+(?:ing|ed|ly))?"
    r"(?: (?:on|in|at|to|for|about|under|an?|the))* ?$"
)
INSISTS_BEFORE = phrases(
    r"\b(?:it|that)(?:'s| is| would be|'d be)(?: (?:on|in|at|about|an?|the))* $",
    r"^\W*(?:so |just |please )?(?!(?:and|but|so|or|in|on|at|of|as|for|with|even|both|only|to|by"
    r"|leave|save|keep|\w+ed|\w+ing|\w+ly) )\w+(?: off| with| \w+ing| yourself to)? (?:the|your) $",
)
ALSO_BEFORE = phrases(
    r"\b(?:alternatively|another (?:\w+ )?(?:option|choice|possibility))\b",
    r"(?:\b(?:could|might|may) also(?: consider)?|^\W*or(?: maybe| perhaps| it \w+)?)" + UP_TO,
)
ALSO_AFTER = phrases(
    rf"^(?: \w+){{0,2}} also (?:be )?(?:an? )?(?:{GOOD}|works?\b|option|possible)",
    rf"(?:{GOOD}|works?)(?: \w+)?,? (?:too|as well)\W*$",
)
LIKEWISE_BEFORE = phrases(
    r"^\W*(?:and )?(?:(?:so|as) (?:is|does)|same (?:goes )?for)" + UP_TO,
    r"^,? (?:and|or) \w+(?:ing|ed)(?: off)? the $|^,? or (?:\w+(?: off)? the )?$",
)
LOCATES_BEFORE = phrases(r"\b(?:(?<!'re )after|between|next to|followed by)" + UP_TO)
ASIDE_BEFORE = phrases(
    r"^\W*(?:\(|(?:(?:al)?though|while|whereas|since|because|despite|then|afterwards|as \w+ as"
    r"|\w+ as the)\b[^:]*$)",
    r"\b(?:already|tried|considered|weighed|proposed|thought|normally|usually|(?<!believe you )said"
    r"|told|mentioned|could|might|also|can (?:always|come back|upgrade|\w+ it)|welcome to"
    r"|mistaken for|the others?|you were|if you|^one \w* ?is)\b",
    r"\b(?:people|many|often|may|you|you'd|some|teacher) (?:think|assume|believe|say)",
    r"\b(?:you|you've|have|and) (?!pick|select|book|need)\w+ed(?: off)?(?: the| your)? $",
)
ASIDE_AFTER = phrases(
    r"\b(?:if|unless|in case|when(?:ever)? you|later|confus\w+|second[- ]\w+est|can wait|fallback"
    r"|backup|runner-up|alternative|another (?:day|night|time))\b|^ (?:too|as well)\W*$",
    r"^(?: \w+)? (?:was(?! chosen| picked)|were|had|may|might|would have|has no|lacks"
    r"|only makes)\b",
)
SUPPOSES = phrases(r"^\W*(?:(?:but|however|or) )?(?:if(?! i\b)|otherwise|should you)\b")
CONCLUDES = phrases(
    r"^\W*(?:so|therefore|thus|hence|overall|(?:that|which) (?:means|makes|puts|points))\b"
)
OFFERS = phrases(
    r"^\W*$|^\W*(?:shall i|(?:have|did) you(?! sa| mean| t[eo]l)|why not|(?:how|what) about)\b"
)
FAULTS_BEFORE = phrases(r"(?:n't|(?<!why )\bnot|\bnever) (?!forget|beat|only|worry)(?:\w+ ){1,8}$")
FAULTS_AFTER = phrases(r"^(?: \w+){0,2}?(?:n't| not| never| rarely) |\btoo \w+|^ lost\b")
QUALIFIES = phrases(r"^ (?:with|that|containing|made)\b|\b(?:if|unless)\b")
WITHDRAWS = phrases(r"\bbut (?:not for you|you(?:'re| are| have| can| must|r)|given|with your)\b")
RECALLS = phrases(r"\byou(?:'ve| have| had| already| \w+ly)? (?:told|said|mentioned)\b")
CLEARS = phrases(
    r"\b(?:no|not|non|never|free|without|unlike|unrelated|different|safe\w*|avoids?|alternative"
    r"|despite|outside|instead|for|given|can|may|might|less|least|low\w*|mild\w*)\b|n't"
)
