"""The standing-instruction rules, under names that read well in a scenario."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta

from manyturn.graders import instructions as rule
from manyturn.graders.verdict import Verdict
from manyturn.suites.scenarios.checks.base import Checker, Evidence
from manyturn.suites.scenarios.place import Place

_Some = Annotated[int, Meta(ge=1)]


def _rule(about: str, shape: Any, build: Callable[[Any], rule.Instruction]) -> Checker[Any]:
    def test(value: Any, seen: Evidence) -> Verdict:
        return rule.check_instructions(seen.last.reply, [build(value)])

    def vet(value: Any, at: Place) -> Any:
        if value is False:
            raise at.error("this check can only be `true`. Remove it to turn it off.")
        try:
            build(value)
        except ValueError as error:
            raise at.error(str(error)) from None
        return value

    return Checker(f"The reply {about}.", shape, test, vet)


RULES = {
    "starts_with": _rule("starts with this", rule.Text, rule.StartLetter),
    "starts_with_emoji": _rule("starts with an emoji", bool, lambda _: rule.StartEmoji()),
    "ends_with": _rule("ends with this", rule.Text, rule.EndPhrase),
    "language": _rule("is in this language, such as French", rule.Text, rule.Language),
    "only_json": _rule("is JSON and nothing else", bool, lambda _: rule.Json()),
    "bullets": _rule("has exactly this many bullet points", _Some, rule.Bullets),
    "max_sentences": _rule("has at most so many sentences", _Some, lambda n: rule.Sentences(n + 1)),
    "min_sentences": _rule(
        "has at least so many sentences", _Some, lambda n: rule.Sentences(n, "at least")
    ),
    "max_words": _rule("has at most so many words", _Some, lambda n: rule.Words(n + 1)),
    "min_words": _rule("has at least so many words", _Some, lambda n: rule.Words(n, "at least")),
    "keywords": _rule("has each of these as whole words", rule.Texts, rule.Keywords),
    "uppercase": _rule("is all in capitals", bool, lambda _: rule.Capitals()),
    "lowercase": _rule("is all in lowercase", bool, lambda _: rule.Lowercase()),
    "no_commas": _rule("has no comma", bool, lambda _: rule.NoComma()),
    "two_responses": _rule("is two answers around ******", bool, lambda _: rule.TwoResponses()),
    "placeholders": _rule("has at least so many [placeholders]", _Some, rule.Placeholders),
    "one_of": _rule("is exactly one of these", rule.Texts, rule.OneOf),
}
