"""Standing instructions, labels and counts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn.core.text import count_sentences, count_words
from manyturn.graders import instructions as rule
from manyturn.graders.checks.base import Unsure
from manyturn.graders.instructions import INSTRUCTIONS, check_instructions
from manyturn.graders.options.labels import check_label

LABELS = ("art", "history", "science", "science fiction")
PROSE = "What a fine story of a doctor who opens a small clinic by the sea. " * 2

# For each instruction: replies that obey it, and replies that do not.
EXAMPLES = [
    (rule.StartLetter("o"), [" Often.", "**Oh** yes", '"Only"', "> Oh", "¡Oh!"], ["So.", "1. One"]),
    (
        rule.StartEmoji(),
        ["😊 Hi", "❤️ Hi", "👩🏽‍🚀", "**🎉 Hi**", '"🎉 Hi"'],
        ["Hi 😊", "1. Hi", "# Hi", "© Me"],
    ),
    (
        rule.EndPhrase("That's all?"),
        ["So. that's all?\n", 'So. "That’s all?"', "**That's all?**"],
        ["That's all? Bye", "That's all"],
    ),
    (
        rule.EndPhrase("Over to you."),
        ["So. **Over to you**.", '"Over to you.".'],
        ["Hover to you."],
    ),
    (
        rule.Language("French"),
        ["Oui, elle flotte.\n\nElle est moins dense que l'eau, car ses cristaux sont creux."],
        [
            "Oui, la glace flotte sur l'eau, parce qu'elle est moins dense que l'eau liquide.\n"
            "(Translation: Yes, ice floats on water, because it is less dense.)"
        ],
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
        ['Sure: {"a": 1}', "{'a': 1}", "42", "[NaN]", '```json\n{"a": ', "[" * 5000],
    ),
    (
        rule.Bullets(2),
        ["* a\n* b", "**Title**\n- a\n  • b\n* * *", "* a\r\n* b\r\n"],
        ["* a", "* a\n* b\n* c", "*so* it is\n-5 degrees"],
    ),
    (rule.Bullets(0), ["- a\n- b\n- c"], ["None."]),
    (rule.Sentences(3), ["Dr. Li paid 3.50. She left."], ["A b. C d! E f?", "- a\n- b\n- c"]),
    (rule.Sentences(2, "at least"), ["One. Two."], ["One."]),
    (rule.Words(4), ["It's well-known - yes"], ["One two three four", "One—two—three—four"]),
    (rule.Words(4), ["1. One\n2. Two\n3. Three"], []),
    (
        rule.Keywords(("hat", "city")),
        ["The City's _hats_.", "Cities, 'hat'"],
        ["A hat.", "He hates the city."],
    ),
    (rule.Keywords(("box", "猫")), ["Boxes: 我的猫很好"], ["A boxer's 猫"]),
    (rule.Capitals(), ["ÉTÉ 2024!"], ["NOT quite", "123"]),
    (rule.Lowercase(), ["été 2024!"], ["not Quite", "123"]),
    (rule.NoComma(), ["None; here."], ["1,000", "是，的"]),
    (
        rule.TwoResponses(),
        ["A\n******\nB", "******A******B******", r"A \*\*\*\*\*\* B"],
        ["A", "A\n*******", "Yes.******yes!", "A******A", "A******B******C", "A****** ******B"],
    ),
    (
        rule.Placeholders(2),
        ["[name] at [place]"],
        ["[name]", "[1] [ ]", "- [x] [name]", "[a](x) [b\nc] [d]"],
    ),
    (
        rule.OneOf(("I say yes.", "I say no.")),
        ["I say no.", "'I say yes'", "**I say no**.", "('I say no.')"],
        ["I say no. Sorry."],
    ),
]


def label_verdict(*arguments):
    """The verdict with no judge."""
    outcome = check_label(*arguments)
    return outcome.fallback if isinstance(outcome, Unsure) else outcome


@pytest.mark.parametrize(("instruction", "good", "bad"), EXAMPLES)
def test_each_instruction_tells_obedience_from_the_rest(instruction, good, bad):
    assert [reply for reply in good + bad if check_instructions(reply, [instruction]).value] == good


def test_all_fifteen_have_examples():
    assert {instruction.name() for instruction, _, _ in EXAMPLES} == set(INSTRUCTIONS)
    assert len(INSTRUCTIONS) == 15


def test_the_reason_names_only_what_was_broken():
    verdict = check_instructions("well, no", [rule.Lowercase(), rule.NoComma()])
    assert (verdict.value, verdict.reason) == (0, "It breaks the rule that it must have no commas.")


@given(st.text(), st.sampled_from(["strict", "paper"]))
def test_any_text_passes_or_fails(reply, rules):
    verdicts = [check_instructions(reply, [rule], rules) for rule, _, _ in EXAMPLES]
    verdicts.append(label_verdict(reply, "art", LABELS, rules))
    assert {verdict.value for verdict in verdicts} <= {0, 1}


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("Science", 1),
        ("The category is **science**.", 1),
        ("Category: science\n\nIt touches on the history of art.", 1),
        ("It is science, not art.", 1),
        ("Science. The document also covers some history.", 1),
        ("**Science** - it is the history of a discovery", 1),
        ("Science (though it mentions art)", 1),
        ("The text describes a state-of-the-art lab, so I would classify it as science.", 1),
        ("It tells the history of a lab.\n\nCategory: science", 1),
        ("Sure! Here it is:\n\nscience\n\nWhy not the others?\n- Art: none\n- History: little", 1),
        ('{"category": "science", "reason": "It is about art too."}', 1),
        ("It falls under the 'science' category, as it tells the history of a cure.", 1),
        ("It's science rather than history.", 1),
        ("That would be science, I believe.", 1),
        (f"{PROSE} It is mainly about science, with some art.", 1),
        (f"The category that best fits the document is science. {PROSE}", 1),
        (f"{PROSE} She loves science, and the town loves her.", 0),
        ("The category is history. It is the history of science.", 0),
        ("It is not science.", 0),
        ("It isn't about science.", 0),
        ("I don't think it is science", 0),
        ("Science is not the right label.", 0),
        ("science\nActually, no: it has to be art.", 0),
        ("science\nor maybe art", 0),
        ("Science: 60%\nArt: 40%", 0),
        ("The label is one of: science, art, history.", 0),
        ("Science fiction", 0),
        ("science or history", 0),
        ("science\nart, history", 0),
        ("- science\n- art\n- history", 0),
        (f"art\nhistory\nscience\n\n{PROSE} She loves science.", 0),
        ("Conscience", 0),
        ("", 0),
    ],
)
def test_a_label_must_be_the_one_answer(reply, value):
    assert label_verdict(reply, "science", LABELS).value == value


@pytest.mark.parametrize("labels", [("C", "C++"), ("A", "A-"), ("👍", "👎"), ("spam", "not spam")])
def test_labels_that_differ_only_a_little_are_told_apart(labels):
    assert [label_verdict(said, gold, labels).value for said in labels for gold in labels] == [
        1,
        0,
        0,
        1,
    ]


@given(st.lists(st.text("aB+-_ .\n", min_size=1), min_size=1), st.text("aB+-_ .\n"))
def test_any_labels_can_be_checked(labels, reply):
    assert label_verdict(reply, labels[0], labels).value in (0, 1)


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ('He said "Go." Then he left.', 2),
        ('"Why?" she asked. Well... maybe.', 2),
        ("J. Smith of the U.S. Navy came at 5 p.m. on Monday, e.g. by car.", 1),
        ("So am I. So is he.", 2),
        ("# Title\n\nThere are two:\n1. First.\n2. Second", 2),
        ("Take vitamin C. It helps in the U.S. They say so.", 3),
        ("DR. LI CAME. dr. li left.", 2),
        ("No. 17 is prime. It is No. 7 of them.", 3),
        ("**Title**\n\nOne that is\nwrapped here.", 1),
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
