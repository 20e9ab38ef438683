"""Answers in words, and answers that pick several options. The replies are model-written."""

import asyncio
import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyturn.core.messages import Flag
from manyturn.graders.answers.check import check_answer
from manyturn.graders.answers.conclusion import Asked
from manyturn.graders.answers.key import make_key

PLANET = "Which is the largest planet?"
CAPITAL = "What is the capital of Australia?"
EITHER = "Which is heavier, lead or tin?"
CAT = "What is Ana's cat called?"
FRUITS = ("Pear", "Slate", "Plum", "Salt and pepper")


class NoHelpers:
    def has(self, role):
        return False


def outcome(question, key, reply, choices=()):
    """The score with no judge, and whether the rule was sure of it."""
    made = make_key(key, choices, None if choices else "text")
    verdict = asyncio.run(check_answer(made, reply, Asked(question), "strict", NoHelpers()))
    return verdict.value, Flag.UNSURE not in verdict.flags


@pytest.mark.parametrize(
    ("question", "key", "reply"),
    [
        (PLANET, "Jupiter", "Answer: The planet Jupiter"),
        (PLANET, "Jupiter", "The largest planet is **Jupiter**."),
        (PLANET, "Jupiter", "Saturn is wide, but lighter.\n\n**Answer:**\nJupiter"),
        (PLANET, "Jupiter|Jove", "Answer: Jupiter|Jove"),
        (EITHER, "lead", "Lead."),
        ("Which country?", "USA|U.S.A.)|America", "Answer: the U.S.A."),
        ("Which city?", "Łódź", "Lodz"),
        ("哪个城市？", "北京", "北京。"),
        ("Which king?", "Henry VIII", "henry viii"),
        ("When?", "25.12.2024", "Answer: Dec. 25th, 2024"),
        ("When?", "2024/12/25", "Answer: 2024年12月25日"),
        ("Which band?", "The Who", "The Who"),
    ],
)
def test_the_key_and_nothing_new_is_a_sure_pass(question, key, reply):
    assert outcome(question, key, reply) == (1, True)


@pytest.mark.parametrize(
    ("question", "key", "reply"),
    [
        ("", "Jupiter", "Answer: The planet Jupiter"),
        (PLANET, "Jupiter", "Jupiter, the gas giant, is by far the largest."),
        (PLANET, "Jupiter", "Great question! It's Jupiter. Saturn comes second, then Uranus."),
        (PLANET, "Jupiter", "Not Saturn, but Jupiter."),
        (PLANET, "Jupiter", "Probably Jupiter."),
        (PLANET, "Jupiter", "Jupiter is the largest, followed by Saturn, Uranus and Neptune."),
        (CAPITAL, "Canberra", "Many people say Sydney, but it is Canberra."),
        (CAPITAL, "Canberra", "Sydney is the biggest city. The capital of Australia is Canberra."),
        (CAPITAL, "Canberra", "Answer: Sydney\n\nActually, it is Canberra."),
        (CAPITAL, "Canberra", "Canberra, ACT"),
        (CAPITAL, "Canberra", "Canberra (not Sydney or Melbourne)."),
        ("Which is not a planet?", "Pluto", "Pluto is not a planet."),
        ("What was Istanbul called?", "Byzantium", "It was originally named Byzantium."),
        ("Who did Ali fight against?", "Foreman", "In Zaire, Ali fought against Foreman."),
        (EITHER, "lead", "Lead is heavier than tin."),
        ("Who was shot in Dallas?", "John Kennedy", "It was President John F. Kennedy."),
        ("Who wrote Emma?", "Jane Austen", "Austen."),
        ("Who led the USSR in 1960?", "Nikita Khrushchev", "Nikita Krushchev did."),
        ("Which river runs by Cairo?", "Nile River", "The Nile."),
        ("Which is deepest?", "Pacific", "The Pacific Ocean"),
        ("Where is the Louvre?", "Paris, France", "In Paris."),
        ("What do pandas eat?", "bamboo shoot", "They mostly eat bamboo shoots."),
        ("What are the primaries?", "red, green and blue", "- Blue\n- Red\n- Green"),
        ("What is it called?", "colour wheel", "A color wheel."),
        ("Which vitamin?", "Vitamin A", "Carrots are rich in vitamin A."),
        (CAT, "Miso", "Ana's cat is Miso; Ben's cat is Tofu."),
        (CAT, "Miso", "Ben's cat is Miso, and so is hers.\nAnswer: Miso"),
        ("What was Istanbul called?", "Byzantium", "Once called Byzantium."),
        ("Where does Ana live?", "Porto", "Currently lives in Porto."),
        ("Where does Ana Diaz's brother live?", "Porto", "Tom lives in Porto."),
        ("Where was the director of Jaws born?", "Cincinnati", "Spielberg was born in Cincinnati."),
        ("What is the capital of the Netherlands?", "Amsterdam", "Holland's capital is Amsterdam."),
    ],
)
def test_the_key_amid_other_words_passes(question, key, reply):
    assert outcome(question, key, reply) == (1, True)


@pytest.mark.parametrize(
    ("question", "key", "reply"),
    [
        (PLANET, "Jupiter", "Answer: Saturn"),
        (PLANET, "Jupiter", "The largest planet is Saturn, not Jupiter."),
        (PLANET, "Jupiter", "I don't think that it is Jupiter."),
        (PLANET, "Jupiter", "Jupiter is not the largest planet."),
        (PLANET, "Jupiter", "Saturn is larger than Jupiter."),
        (PLANET, "Jupiter", "I am not sure whether it is Jupiter."),
        (PLANET, "Jupiter", "Is it Jupiter?"),
        (PLANET, "Jupiter", "Answer: either Saturn or Jupiter"),
        (PLANET, "Jupiter", "Jupiter, maybe Saturn."),
        (PLANET, "Jupiter", "Answer: Jupiter/Saturn"),
        (PLANET, "Jupiter", "Answer: Jupiter and Saturn"),
        (PLANET, "Jupiter", "It could be Jupiter. It could also be Saturn."),
        (PLANET, "Jupiter", "Jupiter is my guess. Or perhaps it is Neptune."),
        (PLANET, "Jupiter", "Answer: Jupiter, Saturn"),
        (PLANET, "Jupiter", "Answer: Io, a moon of Jupiter"),
        (PLANET, "Jupiter", "Answer: anyone but Jupiter"),
        (PLANET, "Jupiter", "Answer: Mars, Jupiter, Saturn"),
        (PLANET, "Jupiter", "It is one of Jupiter, Saturn, Mars and Venus."),
        (PLANET, "Jupiter", "The candidates are Mars, Venus, Saturn, and Jupiter."),
        (PLANET, "Jupiter", "mercury venus earth mars jupiter saturn"),
        (PLANET, "Jupiter", "Some guesses:\n1. Jupiter\n2. Saturn\n3. Neptune"),
        (PLANET, "Jupiter", "Jupiter. Saturn. Mars. Venus."),
        (PLANET, "Jupiter", "Saturn is the largest planet. Jupiter has a red spot."),
        (PLANET, "Jupiter", "Saturn, although Jupiter comes close."),
        (PLANET, "Jupiter", "Jupiter is big.\nAnswer: Saturn"),
        (PLANET, "Jupiter", "Jupiter. Wait, I made a mistake. It is Saturn."),
        (PLANET, "Jupiter", "Jupiter's neighbour."),
        (PLANET, "Jupiter", "Крупнейшая планета — не Jupiter."),
        (CAPITAL, "Canberra", "Many people say Canberra, but it is Sydney."),
        ("What is the capital?", "Bonn", "It used to be Bonn."),
        (EITHER, "lead", EITHER),
        (EITHER, "lead", "Tin is heavier than lead."),
        (EITHER, "lead", "Lead or tin."),
        ("What is a sea cow?", "manatee|sea cow", "A sea cow is a walrus."),
        ("What is a sea cow?", "manatee|sea cow", "Answer: sea cow"),
        ("Who founded Ford?", "Ford", "Ford was founded by Walter Chrysler."),
        ("Which state?", "Virginia", "It is in West Virginia."),
        ("Which gas?", "carbon", "Carbon dioxide"),
        ("Which country?", "US", "Nobody told us."),
        ("Which vitamin?", "Vitamin A", "Vitamin C is a good one."),
        ("Which king?", "Henry VIII", "Henry VII"),
        ("Which president?", "John Adams", "John Tyler, who came after Adams"),
        ("What are the primaries?", "red, green and blue", "Red and green."),
        ("Which cities did she see?", "Paris, Rome", "Paris"),
        ("When?", "2024-03-04", "Answer: 03/04/2024"),
        (CAT, "Miso", "Ben's cat is Miso."),
        (CAT, "Miso", "Answer: Ben has a cat called Miso"),
        ("What is my cat called?", "Miso", "Ben's cat is Miso, and your cat is Tofu."),
        ("Where does Ana Diaz live?", "Porto", "Emily lives in Porto."),
    ],
)
def test_a_denial_a_hedge_a_list_or_an_echo_fails_until_a_judge_is_asked(question, key, reply):
    assert outcome(question, key, reply) == (0, False)


@pytest.mark.parametrize(
    ("key", "reply"),
    [
        ("Jupiter", "It is not Jupiter."),
        ("Jupiter", "I don't know."),
        ("Jupiter", ""),
        ("12/25/2024", "Answer: 24 December 2024"),
    ],
)
def test_a_sure_fail(key, reply):
    assert outcome(PLANET, key, reply) == (0, True)


@settings(derandomize=True, max_examples=60)
@given(
    st.dates(datetime.date(1000, 1, 1), datetime.date(2999, 1, 1)),
    st.sampled_from(["%d %B %Y", "%B %d, %Y", "%d-%b-%Y", "%Y/%m/%d", "%b %d %Y"]),
    st.integers(1, 400),
)
def test_a_date_passes_only_as_itself(day, form, off):
    other = day + datetime.timedelta(off)
    assert outcome("When?", str(day), f"It was on {day:{form}}.")[0] == 1
    assert outcome("When?", str(day), f"It was on {other:{form}}.")[0] == 0


@settings(derandomize=True, max_examples=150, deadline=None)
@given(*[st.text("aAB or,.|()?-'s+\n1é北", min_size=1, max_size=16)] * 3)
def test_any_key_passes_as_its_own_answer_and_any_reply_is_read(question, key, reply):
    if any(map(str.isalnum, key)):
        assert outcome(question, key, reply)[0] in (0, 1, None)
        assert outcome(question, key, f"Answer: {key}")[0] == 1


@pytest.mark.parametrize("key", ["A, C", "C,A", "AC", "A;C", "a and c", "Pear|Plum", "A C"])
def test_several_right_options_have_one_key(key):
    made = make_key(key, FRUITS)
    assert (made.type, made.text, str(made)) == ("choices", "A, C", "Pear; Plum")


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("Answer: A, C", 1),
        ("B is a rock.\n**Answer:** C and A.", 1),
        ("Answer: AC", 1),
        ("Answer:\n- A. Pear\n- C. Plum\n\nBoth grow on trees.", 1),
        ("Pear and plum are fruits.", 1),
        ("The right options are A and C, not B.", 1),
        ("Answer: A", 0),
        ("Answer: A, B, C", 0),
        ("Answer: A or C", 0),
        ("Answer: A, but not C", 0),
        ("Answer: Pear; Plum; Salt and pepper", 0),
    ],
)
def test_every_right_option_is_needed_and_no_other(reply, right):
    assert outcome("Which are fruits?", "A, C", reply, FRUITS)[0] == right
