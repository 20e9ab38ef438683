"""Standing instructions that a program can check, under the names that MT-Eval gives them."""

import functools
import json
import re
import unicodedata
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, get_args

from msgspec import Meta, Struct

from manyturn.core.case import Verdict
from manyturn.core.config import Rules, Text
from manyturn.core.errors import suggest
from manyturn.core.text import UNSPACED, count_sentences, count_words, folded, word_range
from manyturn.graders.checks.base import EMPTY_REPLY, Unsure

CODES = {
    "Arabic": "ar", "Bengali": "bn", "Bulgarian": "bg", "Chinese": "zh", "Dutch": "nl",
    "English": "en", "Finnish": "fi", "French": "fr", "German": "de", "Gujarati": "gu",
    "Hebrew": "he", "Hindi": "hi", "Italian": "it", "Japanese": "ja", "Kannada": "kn",
    "Korean": "ko", "Malayalam": "ml", "Marathi": "mr", "Nepali": "ne", "Persian": "fa",
    "Polish": "pl", "Portuguese": "pt", "Punjabi": "pa", "Russian": "ru", "Spanish": "es",
    "Swahili": "sw", "Tamil": "ta", "Telugu": "te", "Thai": "th", "Turkish": "tr",
    "Ukrainian": "uk", "Urdu": "ur", "Vietnamese": "vi",
}  # fmt: skip


Texts = Annotated[tuple[Text, ...], Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0)]
Relation = Literal["less than", "at least"]

_DECORATION = "*_`\"'“”‘’«»„‚‹›「」『』"
_BEFORE_THE_START = f"{_DECORATION} \t\r\n\u3000\ufeff\u200e\u200f#>•-¡¿"
_FULL_STOPS = ".。।۔։።"
_COMMA = re.compile("[,，、،﹐﹑､︐︑՝߸፣᠂᠈⹁꓾꘍꛵၊]")
_FENCED = re.compile(r"``` ?(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
# Not inside a word. Korean joins particles to words, and `\w` lacks accents and vowel signs.
_SPACED_LETTER = rf"[^\W_{UNSPACED}\uac00-\ud7a3]|[\u0300-\u036f\u0900-\u0963\u0971-\u0dff]"
_WORD_EDGE = f"(?:(?<!{_SPACED_LETTER})|(?!{_SPACED_LETTER}))"
# Thai and Lao end a sentence with a space, which also parts clauses.
_UNMARKED_BREAK = re.compile("[\u0e01-\u0eff] +(?=[\u0e01-\u0eff])")
_MOST_PASSAGES = 50
_FIRST_PAGES = 50_000
# Fewer words than this are too few to tell a language by.
_PASSAGE_WORDS = 10
_UNLISTED_PRIOR = 1e-6


class _Instruction(Struct, frozen=True, tag_field="name"):
    @classmethod
    def name(cls) -> str:
        return str(cls.__struct_config__.tag)

    def demand(self) -> str:
        """The words that complete "The reply must …"."""
        raise NotImplementedError

    def obeyed_by(self, reply: str) -> bool:
        raise NotImplementedError

    def can_tell(self, reply: str) -> bool:
        """Whether the reply's script lets a rule decide."""
        return True

    def passes_in_the_paper(self, reply: str) -> bool:
        return self.obeyed_by(reply)


class StartLetter(_Instruction, frozen=True, tag="startend:start_char"):
    letter: Text

    def demand(self) -> str:
        return f'start with {"the letter " * (len(self.letter) == 1)}"{self.letter}"'

    def obeyed_by(self, reply: str) -> bool:
        # A whole word is not the start of a longer one: "History" does not start with "Hi".
        wanted = folded(self.letter.strip())
        pattern = re.escape(wanted) + _WORD_EDGE * (len(wanted) > 1)
        starts = (reply.lstrip(), reply.lstrip(_BEFORE_THE_START))
        return any(re.match(pattern, folded(start[: 4 * len(pattern)])) for start in starts)

    def passes_in_the_paper(self, reply: str) -> bool:
        return reply.strip().lower().startswith(self.letter.strip().lower())


class StartEmoji(_Instruction, frozen=True, tag="startend:start_emoji"):
    def demand(self) -> str:
        return "start with an emoji"

    def obeyed_by(self, reply: str) -> bool:
        # A flag is two regional letters, and a keycap is a plain sign and a mark.
        emoji = r"(?![©®™](?!\ufe0f))\p{Extended_Pictographic}|\p{RI}{2}|[0-9#*]\ufe0f?\u20e3"
        return _starts_with(rf"[\s{re.escape(_BEFORE_THE_START)}]*(?:{emoji})", reply)

    def passes_in_the_paper(self, reply: str) -> bool:
        return _starts_with(r"\s*(?![0-9#*]|\p{RI})\p{Emoji}", reply)


class EndPhrase(_Instruction, frozen=True, tag="startend:end_phrase"):
    end_phrase: Text

    def demand(self) -> str:
        return f'end with the exact words "{self.end_phrase}"'

    def obeyed_by(self, reply: str) -> bool:
        """A full stop may follow the quotation marks around it."""
        phrase = re.escape(_plain(self.end_phrase))
        ending = _plain(reply.rstrip()[-len(phrase) - 1000 :])
        return bool(re.search(f"{_WORD_EDGE}{phrase}[{_FULL_STOPS}]?$", ending))

    def passes_in_the_paper(self, reply: str) -> bool:
        return reply.strip().strip("'").lower().endswith(self.end_phrase.strip().lower())


class Language(_Instruction, frozen=True, tag="language:response_language"):
    lang: Text

    def __post_init__(self) -> None:
        if self.lang.title() not in CODES:
            raise ValueError(f"unknown language {self.lang!r}. {suggest(self.lang, CODES)}")
        _profiles()  # Slow, so it is loaded with the cases, before any reply is being timed.

    def demand(self) -> str:
        return f"be written in {self.lang} only"

    def obeyed_by(self, reply: str) -> bool:
        """An English translation or aside fails, even if most of the reply is in the language."""
        code = CODES[self.lang.title()]
        if detect(reply) != code:
            return False
        return code == "en" or "en" not in map(detect, _passages(reply)[:_MOST_PASSAGES])

    def can_tell(self, reply: str) -> bool:
        few = self.lang.title() == "English" or len(_passages(reply)) <= _MOST_PASSAGES
        return few or not self.obeyed_by(reply)

    def passes_in_the_paper(self, reply: str) -> bool:
        return detect(reply, favour_listed=False) in (None, CODES[self.lang.title()])


class Json(_Instruction, frozen=True, tag="format:json_format"):
    def demand(self) -> str:
        return "be a JSON object, with nothing around it but an optional code fence"

    def obeyed_by(self, reply: str) -> bool:
        fenced = _FENCED.fullmatch(reply.strip())
        # Python reads NaN and Infinity, which are not JSON, and which `int` refuses.
        return _json_type(fenced[1] if fenced else reply, parse_constant=int) in (dict, list)

    def passes_in_the_paper(self, reply: str) -> bool:
        bare = re.sub(r"^```(?:json|Json|JSON)?", "", reply.strip()).removesuffix("```")
        return _json_type(bare) is not None


class Bullets(_Instruction, frozen=True, tag="format:bullet_list"):
    num_bullets: Count
    """0 means at least one."""

    def demand(self) -> str:
        number = f"exactly {self.num_bullets}" if self.num_bullets else "one or more"
        return f'hold {number} bullet point{"s" * (self.num_bullets != 1)}, marked with "* "'

    def obeyed_by(self, reply: str) -> bool:
        return self._counts(r"[-*+•][ \t]+(?![-* \t]*$)", reply)

    def passes_in_the_paper(self, reply: str) -> bool:
        return self._counts(r"-|\*(?!\*)", reply)

    def _counts(self, bullet: str, reply: str) -> bool:
        found = sum(bool(re.match(bullet, line.lstrip())) for line in reply.splitlines())
        return found == self.num_bullets if self.num_bullets else found > 0


class Sentences(_Instruction, frozen=True, tag="length_constraints:number_sentences"):
    num_sentences: Count
    relation: Relation = "less than"

    def demand(self) -> str:
        return f"have {self.relation} {self.num_sentences} sentences"

    def obeyed_by(self, reply: str) -> bool:
        # A runaway reply has enough sentences in its first pages.
        found = count_sentences(reply[:_FIRST_PAGES])
        if found <= self.num_sentences and len(reply) > _FIRST_PAGES:
            found = count_sentences(reply)
        return _holds(found, self.relation, self.num_sentences)

    def can_tell(self, reply: str) -> bool:
        if not (breaks := len(_UNMARKED_BREAK.findall(reply))):
            return True
        fewest = count_sentences(reply)
        return not fewest < self.num_sentences <= fewest + breaks

    def passes_in_the_paper(self, reply: str) -> bool:
        return _holds(count_sentences(reply, by_line=False), self.relation, self.num_sentences)


class Words(_Instruction, frozen=True, tag="length_constraints:number_words"):
    num_words: Count
    relation: Relation = "less than"

    def demand(self) -> str:
        return f"have {self.relation} {self.num_words} words"

    def obeyed_by(self, reply: str) -> bool:
        return _holds(count_words(reply), self.relation, self.num_words)

    def can_tell(self, reply: str) -> bool:
        fewest, most = word_range(reply)
        return not fewest < self.num_words <= most

    def passes_in_the_paper(self, reply: str) -> bool:
        return _holds(len(re.findall(r"\w+", reply)), self.relation, self.num_words)


class Keywords(_Instruction, frozen=True, tag="keywords:existence"):
    keywords: Texts

    def __post_init__(self) -> None:
        if not all(map(str.strip, self.keywords)):
            raise ValueError("a keyword is blank")

    def demand(self) -> str:
        return "include " + " and ".join(f'"{keyword}"' for keyword in self.keywords)

    def obeyed_by(self, reply: str) -> bool:
        return all(mentions(reply, keyword) for keyword in self.keywords)

    def passes_in_the_paper(self, reply: str) -> bool:
        return all(keyword.lower() in reply.lower() for keyword in self.keywords)


class Capitals(_Instruction, frozen=True, tag="change_case:capital_letter"):
    def demand(self) -> str:
        return "be in capital letters only"

    def obeyed_by(self, reply: str) -> bool:
        return _has_letters_but_no(reply, "Ll")

    def passes_in_the_paper(self, reply: str) -> bool:
        return reply.isupper()


class Lowercase(_Instruction, frozen=True, tag="change_case:lowercase"):
    def demand(self) -> str:
        return "be in lowercase letters only"

    def obeyed_by(self, reply: str) -> bool:
        return _has_letters_but_no(reply, "Lu")

    def passes_in_the_paper(self, reply: str) -> bool:
        return reply.islower()


class NoComma(_Instruction, frozen=True, tag="punctuation:no_comma"):
    def demand(self) -> str:
        return "have no commas"

    def obeyed_by(self, reply: str) -> bool:
        return not _COMMA.search(reply)

    def passes_in_the_paper(self, reply: str) -> bool:
        return "," not in reply


class TwoResponses(_Instruction, frozen=True, tag="combination:two_responses"):
    def demand(self) -> str:
        return "give two different answers, with six asterisks (******) between them"

    def obeyed_by(self, reply: str) -> bool:
        """The asterisks may be escaped for Markdown. Punctuation alone is not an answer."""
        parts = folded(reply.replace("\\*", "*")).split("******")
        return self._two_differ([" ".join(re.findall(r"[^\W_]+", part)) for part in parts])

    def passes_in_the_paper(self, reply: str) -> bool:
        return self._two_differ([part.strip() for part in reply.split("******")])

    def _two_differ(self, parts: Sequence[str]) -> bool:
        answers = list(filter(None, parts))
        return all(parts[1:-1]) and len(answers) == len(set(answers)) == 2


class Placeholders(_Instruction, frozen=True, tag="content:placeholder"):
    num_placeholder: Count

    def demand(self) -> str:
        return f"hold {self.num_placeholder} or more placeholders in square brackets, like [date]"

    def obeyed_by(self, reply: str) -> bool:
        """Links, footnote numbers and tick boxes are not placeholders."""
        spans = re.findall(r"(?<![-*] (?=\[[xX]\]))\[([^\[\]\n]*)\](?!\()", reply)
        return sum(any(map(str.isalpha, span)) for span in spans) >= self.num_placeholder

    def passes_in_the_paper(self, reply: str) -> bool:
        return len(re.findall(r"\[[^\[\]\n]*\]", reply)) >= self.num_placeholder


class OneOf(_Instruction, frozen=True, tag="format:constrained_response"):
    response_options: Texts

    def demand(self) -> str:
        return "be exactly one of " + ", ".join(f'"{text}"' for text in self.response_options)

    def obeyed_by(self, reply: str) -> bool:
        texts = (reply, *self.response_options)
        given, *options = (_plain(text).strip(f"()（） {_FULL_STOPS}") for text in texts)
        return given in options

    def passes_in_the_paper(self, reply: str) -> bool:
        return any(option in reply for option in self.response_options)


Instruction: TypeAlias = (
    StartLetter | StartEmoji | EndPhrase | Language | Json | Bullets | Sentences | Words
    | Keywords | Capitals | Lowercase | NoComma | TwoResponses | Placeholders | OneOf
)  # fmt: skip
INSTRUCTIONS: dict[str, type[Instruction]] = {kind.name(): kind for kind in get_args(Instruction)}


def check_instructions(
    reply: str, instructions: Sequence[Instruction], rules: Rules = "strict"
) -> Verdict | Unsure:
    """1 if the reply obeys them all, 0 if it breaks one, and unsure if that cannot be counted."""
    if not reply.strip():
        return EMPTY_REPLY
    if rules == "paper":
        broken = [rule for rule in instructions if not rule.passes_in_the_paper(reply)]
    else:
        unclear = [rule for rule in instructions if not rule.can_tell(reply)]
        broken = [rule for rule in instructions if not (rule in unclear or rule.obeyed_by(reply))]
        if unclear and not broken:
            return Unsure(f"A reply that must {'; '.join(rule.demand() for rule in unclear)}.")
    demands = "; ".join(rule.demand() for rule in broken or instructions)
    if broken:
        return Verdict(0.0, f"It breaks the rule that it must {demands}.")
    return Verdict(1.0, f"It keeps the rule that it must {demands}.")


def detect(text: str, *, favour_listed: bool = True) -> str | None:
    """The text's language code, or None if it has no clues. The result is deterministic.

    Without `favour_listed`, a short text is often misread as a related language that is not in
    `CODES`, such as Bulgarian as Macedonian.
    """
    from langdetect import LangDetectException

    detector = _profiles().create()
    if favour_listed:
        listed = set(CODES.values())
        priors = {code: 1 if code[:2] in listed else _UNLISTED_PRIOR for code in detector.langlist}
        detector.set_prior_map(priors)
    detector.append(text)
    try:
        return str(detector.detect()).partition("-")[0]
    except LangDetectException:
        return None


@functools.cache
def _profiles() -> Any:
    from langdetect.detector_factory import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    # Its own loader takes the folder in the order of the file system, which differs by machine.
    files = sorted(Path(PROFILES_DIRECTORY).iterdir())
    factory.load_json_profile([file.read_text("utf-8") for file in files])
    factory.set_seed(0)
    return factory


def _passages(reply: str) -> list[str]:
    """The lines that could be English, and are long enough to tell."""
    lines = dict.fromkeys(line for line in reply.splitlines() if line.count(" ") >= 5)
    latin = (line for line in lines if re.search("[A-Za-z]{2} [A-Za-z]", line))
    long = (line for line in latin if count_words(line[:1000]) >= _PASSAGE_WORDS)
    return list(islice(long, _MOST_PASSAGES + 1))


def _has_letters_but_no(text: str, category: str) -> bool:
    """Whether no letter is of that case. As in Unicode, a script without case is in either."""
    found = set(map(unicodedata.category, set(text)))
    return not found & {category, "Lt"} and any(name.startswith("L") for name in found)


def mentions(text: str, word: str) -> bool:
    """Whether the text has the whole word or its regular English plural, ignoring case."""
    word = _plain(word)
    plural = re.sub(r"(?<![aeiou])y$", "ies", re.sub(r"([sxzo]|[cs]h)$", r"\1es", word))
    forms = "|".join(map(re.escape, (word, f"{word}s", plural)))
    return bool(re.search(f"(?={forms}){_WORD_EDGE}(?:{forms}){_WORD_EDGE}", _plain(text)))


@functools.lru_cache(maxsize=8)  # One reply is searched for several words.
def _plain(text: str) -> str:
    """The text in lower case, without emphasis or quotation marks. Apostrophes stay."""
    mark = f"[{_DECORATION}]"
    marks = rf"(?<![^\W_]|{mark}){mark}+|(?<!{mark}){mark}++(?![^\W_])"
    return " ".join(re.sub(marks, "", folded(text).replace("’", "'")).split())


def _holds(number: int, relation: Relation, bound: int) -> bool:
    return number < bound if relation == "less than" else number >= bound


def _json_type(text: str, **options: Any) -> type | None:
    try:
        return type(json.loads(text, **options))
    except (ValueError, RecursionError):
        return None


def _starts_with(pattern: str, text: str) -> bool:
    import regex  # Unlike `re`, it knows Unicode's emoji. It is slow to import.

    return bool(regex.match(pattern, text))
