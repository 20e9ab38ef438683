"""What the built-in `search` finds."""

from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.agents.policies.keywords import KeywordSearch


def holding(*sessions):
    """A system with these sessions, each a time and lines such as "Ann: Hello"."""
    system = KeywordSearch()
    for time, *lines in sessions:
        said = (line.split(": ", 1) for line in lines)
        system.add([{"id": "", "speaker": who, "text": text, "time": time} for who, text in said])
    return system


def test_other_forms_of_a_word_match():
    system = holding(("", "Ann: I bought paintings."), ("", "Ann: I sold a vase."))
    assert system.search("What did she buy?", 5) == ["Ann: I bought paintings."]
    assert system.search("Does she paint?", 5) == ["Ann: I bought paintings."]


def test_an_answer_is_found_by_its_question():
    system = holding(("", "Bob: What is your hobby?", "Ann: Chess."), ("", "Ann: Nice weather."))
    assert system.search("hobby", 5) == ["Bob: What is your hobby?", "Ann: Chess."]


def test_the_named_speaker_comes_first():
    system = holding(("", "Ann: I like jazz."), ("", "Bob: Ann, I like rock."))
    assert system.search("What does Ann like?", 1) == ["Ann: I like jazz."]


@pytest.mark.parametrize("time", ["1:56 pm on 8 May, 2023", "2023/05/08 (Mon) 02:21", "2023-05-08"])
@pytest.mark.parametrize("date", ["on 7 May 2023", "on May 7th", "in May 2023", "on 2023-05-08"])
def test_a_date_in_the_question_chooses_the_session(time, date):
    system = holding((time, "Ann: I cooked soup."), ("2023-08-01", "Ann: I cooked rice."))
    assert system.search(f"What was cooked {date}?", 1)[0].endswith("soup.")


def test_a_second_hop_follows_a_rare_name():
    system = holding(
        ("", "Ann: Zelda works in Oslo."), ("", "Ann: It rains."), ("", "Ann: My dentist is Zelda.")
    )
    assert system.search("dentist", 5)[1] == "Ann: Zelda works in Oslo."


def test_a_second_hop_follows_a_full_name():
    others = [("", f"Ann: Eva Number{n} lives in Rome.") for n in range(5)]
    linked = ("", "Ann: The dentist of Eva Lund is Per Holm."), ("", "Ann: Per Holm went to Oslo.")
    found = holding(*linked, *others).search("Where does Eva Lund's dentist live?", 2)
    assert found[1] == "Ann: Per Holm went to Oslo."


def test_the_time_of_day_stays_where_it_orders_two_turns():
    times = ("2023-05-08 09:00", "2023-05-08 17:00", "2023-05-09 09:00")
    found = holding(*((time, "Ann: tea") for time in times)).search("tea", 5)
    assert found == [f"[{time}] Ann: tea" for time in ("2023-05-09", times[1], times[0])]


def test_the_end_of_a_long_turn_can_be_found():
    system = holding(("", f"Ann: {'The sky is grey. ' * 1000}The code is 4711."))
    assert "4711" in (found := system.search("code", 1)[0]) and len(found) < 3000


TEXT = st.text() | st.sampled_from(["May 99", "2023-13-45", "0 Dec 0000", "the", "犬の名前"])


@given(st.lists(st.lists(st.tuples(TEXT, TEXT, TEXT), max_size=3), max_size=3), TEXT)
def test_any_text_can_be_stored_and_searched_for(sessions, query):
    system = KeywordSearch()
    for turns in sessions:
        system.add([{"id": "", "speaker": a, "text": b, "time": c} for a, b, c in turns])
    found = system.search(query, 2)
    assert len(found) <= 2 and set(found) <= set(system.memories())


@pytest.mark.slow
def test_most_of_locomos_evidence_reaches_the_prompt(samples, out):
    options = {"data": samples / "recall/locomo6.json.gz", "settings": "history", "out": out}
    run = manyturn.run("recall", agent=lambda messages: "OK.", policy="search:2k", **options)
    details = [score["details"] for each in run.conversations() for score in each["scores"]]
    assert fmean(each["evidence_recall"] for each in details if "evidence_recall" in each) >= 0.87
