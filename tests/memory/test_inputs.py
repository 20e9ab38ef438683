"""A user's own book, trivia, definitions and scenario, and what is said when they are wrong."""

import json
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.core.tokens import count_tokens, paginate

from support.memory import define, play_memory, said, woven

MANUAL = Path(__file__).parents[2] / "docs" / "memory.md"


def write_book(path, chapters=9):
    def chapter(number):
        lines = (f"Sentence {line} tells of the year\n{1800 + number}." for line in range(200))
        return f"CHAPTER {number}. A Title\n\n{' '.join(lines)}\n\n"

    contents = "".join(f"Chapter {number}\n" for number in range(1, chapters + 1))
    text = contents + "".join(map(chapter, range(1, chapters + 1)))
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    return path


def test_a_book_is_read_whole_and_its_true_next_chapter_is_among_the_options(tmp_path, out):
    run = play_memory(out, data=write_book(tmp_path / "book.txt"), settings="isolated")
    last_years = set()
    for turns in map(said, run.conversations()):
        pages = " ".join(turn["user"] for turn in turns if turn["user"].startswith("Page"))
        numbers = list(map(int, re.findall(r"Sentence (\d+)", pages)))
        assert numbers == [(numbers[0] + step) % 200 for step in range(len(numbers))]
        year = int(re.findall(r"year (\d+)", pages)[-1])
        (true,) = (
            turn["user"] for turn in turns if turn["user"].startswith(f"Option {turns[-1]['gold']}")
        )
        assert f"year {year + 1}" in true and "CHAPTER" not in true
        last_years.add(year)
    assert len(last_years) == 3


@given(st.text(alphabet="ab C.\n1é漢", max_size=200), st.integers(1, 30))
def test_paging_loses_nothing(text, limit):
    pages = paginate(text, limit)
    assert "".join(pages) == text
    assert all(0 < count_tokens(page) <= limit for page in pages)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"Question": "Capital of Peru?", "answer": "Lima"}\r\n\r\n'),
        ("a.json", json.dumps({"Data": [{"Question": "Peru?", "Answer": {"Value": "Lima"}}]})),
        ("a.csv", 'Question;Answer\r\n"Peru; its capital?";Lima\r\n'),
    ],
)
def test_filler_comes_from_a_trivia_file(tmp_path, out, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8-sig")
    run = play_memory(out, span="1k", tasks="colours", limit=1, options={"trivia": name})
    filler = next(turn for turn in said(woven(run)) if turn["inserted"])
    assert set(json.loads(filler["reply"])) == {"Lima"}


def test_a_definitions_own_waits_are_kept_and_a_rescore_needs_no_data(tmp_path, out):
    waits = [{"tokens": 700, "time": 90_000}, {}]
    data = define(tmp_path, "Colours", ["I like Red.", "Which?"], ["Red"], waits=waits)
    conversation = woven(play_memory(out, lambda messages: "Red", data=data))
    assert 700 <= conversation["scores"][0]["details"]["distance"] < 760
    assert conversation["turns"][-1]["time"] > 90_000
    shutil.rmtree(data)
    assert woven(manyturn.rescore(out, rules="paper"))["score"] == 1


def test_the_manuals_own_scenario_plays(tmp_path, out):
    (source,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    (tmp_path / "parking.py").write_text(source)

    def driver(messages):
        return "".join(re.findall(r"level (\d+)", str(messages))[-1:]) or "OK."

    run = play_memory(out, driver, span="2k", plugins="parking.py")
    assert [(row.task, row.mean, row.scored) for row in run.report().rows] == [
        ("parking", 1, 3)
    ] * 2


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"span": "lots"}, "'lots' is not a number of tokens"),
        ({"span": "32"}, "from 100 to 10m"),
        ({"span": "2k", "tasks": "chapterbreak"}, "No test fits in interleaved@2k"),
        ({"tasks": "colors"}, "Did you mean 'colours'"),
        ({"options": {"arguments": {"colors": {}}}}, "Did you mean 'colours'"),
        ({"options": {"arguments": {"colours": {"changes": 2}}}}, "'colour_changes'"),
        ({"options": {"trivia": "nowhere.csv"}}, "does not exist"),
        ({"data": "nowhere"}, "does not exist"),
    ],
)
def test_a_wrong_option_names_its_cure(out, config, message):
    with pytest.raises(manyturn.InputError, match=message):
        play_memory(out, **config)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yml", "datasets:\n  datasets:\n    - name: colors\n", "line 3.*Did you mean 'colours'"),
        (
            "a.yml",
            "datasets:\n  datasets:\n    - name: jokes\n      args: {jokes_told: 99}",
            "line 4",
        ),
        ("a.txt", "Chapter 1\n\nToo short.", "at least 7 chapters"),
        ("a.csv", "a,b", "is not data for this suite"),
        ("Jests/0.def.json", "{}", "named for a scenario"),
        ("Colours/0.def.json", '{"script": ["a"]}', "line 1.*'is_question' is missing"),
    ],
)
def test_a_wrong_file_is_named_with_its_line(tmp_path, out, name, content, message):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(content)
    with pytest.raises(manyturn.InputError, match=message):
        play_memory(out, data=name)


@pytest.mark.parametrize(
    "scenario", ["Shopping", "NameList", "Jokes", "Spy Meeting", "Locations Directions"]
)
def test_a_definition_that_expects_nonsense_is_refused_before_play(tmp_path, out, scenario):
    with pytest.raises(manyturn.InputError, match=r"0\.def\.json.*this is no test of"):
        play_memory(out, data=define(tmp_path, scenario, ["A fact.", "Well?"], [{"x": 1}]))
