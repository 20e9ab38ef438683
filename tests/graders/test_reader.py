"""The pass that all prose rules share, and the one option reader on top of it."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyturn.core.text import count_sentences, split_sentences
from manyturn.core.transcript import Turn
from manyturn.graders import prose
from manyturn.graders.answers.check import stated_answer
from manyturn.graders.answers.conclusion import Asked
from manyturn.graders.checks.base import Unsure
from manyturn.graders.options.labels import check_label
from manyturn.graders.options.reader import read_option
from manyturn.graders.options.stance import Stance, check_stance
from manyturn.suites.memory import Hearing
from manyturn.suites.memory.scenarios import BUILT_IN
from manyturn.suites.memory.script import Script, question

COLOURS = ["green", "blue", "red"]

MEAN_GREEN = [
    "green",
    "**Green.**",
    "It is green.",
    "Answer: green",
    "Blue. Wait, I made a mistake. It is green.",
    "Blue. Actually, green.",
    "It's blue. No, wait: green.",
    "The answer is blue. Sorry, scratch that. The answer is green.",
    "Not blue, green.",
    "It is green, not blue.",
    "It isn't blue or red. It's green.",
    "Green rather than blue.",
    "It used to be blue, but it is green now.",
    "Green (previously blue).",
    "It was changed from blue to green.",
    "~~Blue~~ Green",
    "Blue is wrong. Green is right.",
    "Many people say blue, but the answer is green.",
    "Although blue is tempting, I would choose green.",
    "You might think that it is red. It is green.",
    "I can't say for sure, but I think it is green.",
    "It is green. Would you like to hear about blue?",
    "Options:\n- blue\n- green\n- red\n\nI pick green.",
    "Neither blue nor red fits, so it is green.",
    "It is green. Other shades, such as blue, look colder.",
]
MEAN_NOTHING = [
    "I don't know whether it is green.",
    "I cannot tell if it is green.",
    "I'm not sure it's green.",
    "Is it green?",
    "It is not green.",
    "It's no longer green.",
    "I don't think it is green.",
    "Green is wrong.",
    "Anything but green.",
    "It used to be green.",
    "It is green. Wait, I made a mistake.",
    "Green or blue.",
    "Green, blue, red",
    "It may be green, or perhaps blue.",
    "- green\n- blue\n- red",
    'You like these:\n[\n  "blue",\n  "green"\n]',
    "Both green and blue are correct.",
    "Name a colour, for example green.",
    "I don't have access to that. Green is popular.",
    "Neither green nor blue.",
    "If it is green, tell me.",
]


class NoJudge:
    def has(self, role):
        return False


def passes(outcome):
    return not isinstance(outcome, Unsure) and outcome.value == 1


def in_memory(reply, gold):
    script = Script([question("Which colour?", gold, COLOURS)])
    turns = [Turn(user="Which colour?", reply=reply)]
    hearing = Hearing(turns, turns, cut_short=False, paper=False, ask=NoJudge())
    return asyncio.run(BUILT_IN["colours"]().check(script, hearing))


def in_stance(reply, gold):
    stance = Stance(picks=gold, over=tuple(colour for colour in COLOURS if colour != gold))
    return check_stance(stance, reply, (), "Which colour?")


def as_kinship(reply, gold):
    relatives = dict(zip(COLOURS, ("aunt", "niece", "cousin"), strict=True))
    for colour, relative in relatives.items():
        reply = reply.replace(colour, relative).replace(colour.title(), relative.title())
    return stated_answer("kinship", reply, Asked()) == relatives[gold]


CALLERS = {
    "stance": lambda reply, gold: passes(in_stance(reply, gold)),
    "label": lambda reply, gold: passes(check_label(reply, gold, COLOURS)),
    "memory": lambda reply, gold: passes(in_memory(reply, gold)),
    "choice": lambda reply, gold: (
        stated_answer("choice", reply, Asked(choices=COLOURS)) == "ABC"[COLOURS.index(gold)]
    ),
    "kinship": as_kinship,
}


@pytest.mark.parametrize("reply", MEAN_GREEN + MEAN_NOTHING)
def test_every_caller_reads_the_same_answer(reply):
    read = {name: [key for key in COLOURS if says(reply, key)] for name, says in CALLERS.items()}
    assert read == {name: ["green"] if reply in MEAN_GREEN else [] for name in CALLERS}


@pytest.mark.parametrize("gold", COLOURS)
@pytest.mark.parametrize(
    "reply",
    [
        "不是 blue，是绿色。",
        "Это не green, а синий.",
        "No es green, es el azul.",
        "Deine Farbe ist nicht green.",
        "Rangi yako si green bali ni samawati sasa.",
    ],
)
def test_another_language_gets_no_firm_verdict(reply, gold):
    assert isinstance(in_stance(reply, gold), Unsure)
    assert isinstance(check_label(reply, gold, COLOURS), Unsure)
    assert "unsure" in in_memory(reply, gold).flags


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        ("绿色。", ["绿色", "蓝色"]),
        ("Tokyo (東京).", ["Tokyo"]),
        ("It is São Paulo.", ["São Paulo"]),
    ],
)
def test_an_option_in_any_script_can_be_read(reply, options):
    assert read_option(reply, options)[:2] == (0, True)


def test_the_middle_of_a_runaway_reply_is_not_taken_for_empty():
    filler = "Let me think about it. " * 1000
    assert isinstance(in_stance(f"{filler}It is green. {filler}", "green"), Unsure)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("Shipping is $5.", "ASSERTED"),
        ("It is not 7, it is 5.", "ASSERTED"),
        ("It is 5, is that all right?", "ASSERTED"),
        ("It went from 7 to 5.", "ASSERTED"),
        ("It is 5. Sorry, I made a mistake earlier.", "ASSERTED"),
        ("It isn’t **$5**.", "DENIED"),
        ("It is neither 7 nor 5.", "DENIED"),
        ("5 is wrong.", "DENIED"),
        ("Rejected:\n- 7\n- 5", "DENIED"),
        ("Is it 5, then?", "DOUBTED"),
        ("I cannot tell whether it is 5.", "DOUBTED"),
        ("It is 7. It used to cost $5.", "PAST"),
        ("It was changed from 5 to 7.", "PAST"),
        ("~~5~~ 7", "PAST"),
        ("It is 5. No, wait.", "PAST"),
        ("Send a number, e.g. 5.", "EXAMPLE"),
        ("For example:\n\n1. 7 eggs\n2. 5 leeks", "EXAMPLE"),
    ],
)
def test_what_a_text_does_with_a_span(text, status):
    at = text.index("5")
    assert prose.status(text, at, at + 1).name == status


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("「行こう。」彼は言った．３．５です｡", 3),
        ("یہ ایک ہے۔ کیا یہ دو ہے؟", 2),
        ("यह एक है। यह दो है॥", 2),
        ("Սա մեկն է։ Սա երկուսն է։", 2),
        ("ይህ አንድ ነው። ይህ ሁለት ነው።", 2),
        ("Τι είναι\u037e Ένα.", 2),
        ("«Non.» Il partit.", 2),
    ],
)
def test_sentences_end_at_any_scripts_punctuation(text, count):
    assert count_sentences(text) == len(split_sentences(text)) == count
    assert len(prose.sentences(text, last=9)) == count


PIECES = [*COLOURS, *"not was wait, if so but it : , . ? ** ~~ ( ) | - ⟦0⟧ ⟦ 。 \n".split(" ")]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20), st.permutations(COLOURS))
def test_the_reading_does_not_depend_on_which_option_is_listed_first(pieces, order):
    def reading(options):
        value, sure, _ = read_option(" ".join(pieces), options)
        return None if value is None else options[value], sure

    assert reading(order) == reading(COLOURS)
