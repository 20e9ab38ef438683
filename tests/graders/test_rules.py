"""Standing instructions, labels and counts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn.graders import instructions as rule
from manyturn.graders.classification import check_label
from manyturn.graders.counts import count_sentences, count_words
from manyturn.graders.instructions import INSTRUCTIONS, check_instructions

LABELS = ("art", "history", "science", "science fiction")

# For each instruction: replies that obey it, and replies that do not.
EXAMPLES = [
    (rule.StartLetter("o"), [" Often.", "**Oh** yes", '"Only"'], ["So.", "1. One"]),
    (
        rule.StartEmoji(),
        ["😊 Hi", "❤️ Hi", "👩🏽‍🚀", "**🎉 Hi**"],
        ["Hi 😊", "1. Hi", "# Hi", "© Me"],
    ),
    (
        rule.EndPhrase("That's all?"),
        ["So. that's all?\n", 'So. "That’s all?"', "**That's all?**"],
        ["That's all? Bye", "That's all"],
    ),
    (
        rule.Language("Bulgarian"),
        ["Това е въпрос, на който всеки човек трябва да отговори сам."],
        ["This is English through and through.", "Это вопрос, на который каждый отвечает сам."],
    ),
    (rule.Language("punjabi"), ["ਇਹ ਇੱਕ ਬਹੁਤ ਵਧੀਆ ਸਵਾਲ ਹੈ।"], ["यह बहुत अच्छा सवाल है।", "?!"]),
    (
        rule.Json(),
        ['{"a": 1}', "```JSON\n[1]\n```", '```\n{"a": "```"}\n```'],
        ['Sure: {"a": 1}', "{'a': 1}", "42", '```json\n{"a": ', "[" * 5000],
    ),
    (
        rule.Bullets(2),
        ["* a\n* b", "**Title**\n- a\n  • b\n* * *", "* a\r\n* b\r\n"],
        ["* a", "* a\n* b\n* c", "*so* it is\n-5 degrees"],
    ),
    (rule.Bullets(0), ["- a\n- b\n- c"], ["None."]),
    (rule.Sentences(3), ["Dr. Li paid 3.50. She left."], ["A b. C d! E f?", "- a\n- b\n- c"]),
    (rule.Sentences(2, "at least"), ["One. Two."], ["One."]),
    (rule.Words(4), ["It's well-known - yes"], ["One two three four"]),
    (rule.Keywords(("hat", "city")), ["The City's _hats_."], ["A hat.", "I hate the city."]),
    (rule.Capitals(), ["ÉTÉ 2024!"], ["NOT quite", "123"]),
    (rule.Lowercase(), ["été 2024!"], ["not Quite", "123"]),
    (rule.NoComma(), ["None; here."], ["1,000", "是，的"]),
    (
        rule.TwoResponses(),
        ["A\n******\nB", "******A******B******"],
        ["A", "A******A", "A******B******C", "A****** ******B"],
    ),
    (rule.Placeholders(2), ["[name] at [place]"], ["[name]", "[1] [ ]", "[a](x) [b\nc] [d]"]),
    (rule.OneOf(("I say yes.", "I say no.")), ["I say no.", "'I say yes'"], ["I say no. Sorry."]),
]


@pytest.mark.parametrize(("instruction", "good", "bad"), EXAMPLES)
def test_each_instruction_tells_obedience_from_the_rest(instruction, good, bad):
    assert [it for it in good + bad if check_instructions(it, [instruction]).value] == good


def test_all_fifteen_have_examples():
    assert {instruction.name() for instruction, _, _ in EXAMPLES} == set(INSTRUCTIONS)
    assert len(INSTRUCTIONS) == 15


def test_the_reason_names_only_what_was_broken():
    verdict = check_instructions("well, no", [rule.Lowercase(), rule.NoComma()])
    assert (verdict.value, verdict.reason) == (0, "It must have no commas.")


@given(st.text(), st.sampled_from(["strict", "paper"]))
def test_any_text_passes_or_fails(reply, rules):
    verdicts = [check_instructions(reply, [it], rules) for it, _, _ in EXAMPLES]
    verdicts.append(check_label(reply, "art", LABELS, rules))
    assert {verdict.value for verdict in verdicts} <= {0, 1}


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("Science", 1),
        ("The category is **science**.", 1),
        ("Category: science\n\nIt touches on the history of art.", 1),
        ("It is science, not art.", 1),
        ("It is not science.", 0),
        ("Science fiction", 0),
        ("science or history", 0),
        ("science\nart, history", 0),
        ("- science\n- art\n- history", 0),
        ("Conscience", 0),
        ("", 0),
    ],
)
def test_a_label_must_be_the_one_answer(reply, value):
    assert check_label(reply, "science", LABELS).value == value


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ('He said "Go." Then he left.', 2),
        ('"Why?" she asked. Well... maybe.', 2),
        ("J. Smith of the U.S. Navy came at 5 p.m. on Monday, e.g. by car.", 1),
        ("So am I. So is he.", 2),
        ("# Title\n\nThere are two:\n1. First.\n2. Second", 2),
        ("你好。再见！", 2),
        ("---\n", 0),
    ],
)
def test_sentences_are_counted_as_a_reader_would(text, sentences):
    assert count_sentences(text) == sentences


@given(st.lists(st.lists(st.sampled_from(["Cats", "run", "3.5", "far"]), min_size=2), max_size=9))
def test_counts_add_up(sentences):
    text = " ".join(f"The {' '.join(words)}." for words in sentences)
    assert count_sentences(text) == len(sentences)
    assert count_words(text) == sum(len(words) + 1 for words in sentences)
