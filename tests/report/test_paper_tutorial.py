"""The tutorial on a paper's table, followed step by step."""

import re
from pathlib import Path

import manyturn

from support.minds import write_sums
from support.tutorials import Tutorial, assert_shows, printed

PAGE = Tutorial("paper")
PLAY, REPORT, COMPARE, LATEX, FILES, ESTIMATE, PLAY_MODELS, _FETCH, PRESET = PAGE.commands()


def test_the_table_is_made_and_exported_with_no_key(capsys):
    (stand_ins, analysis), (table, pivot) = PAGE.blocks("python"), PAGE.blocks("text")
    Path("stand_ins.py").write_text(stand_ins)
    assert_shows(printed(PLAY), table)
    assert "95% interval" in printed(REPORT)
    assert "stand_ins:shaky is worse" in printed(COMPARE)
    assert PAGE.blocks("latex")[0] in printed(LATEX).split(r"\end{table}")[0]
    printed(FILES)
    assert {file.name for file in Path("figures").iterdir()} == set(
        re.findall(r"`(\w+\.svg)`", PAGE.text)
    )
    exec(analysis, {})
    assert_shows(capsys.readouterr().out, pivot)

    run = manyturn.open_run("runs/table")
    rows = re.findall(r'^\| `"(\w+)"`.*\| (.*) \|$', PAGE.text, re.M)
    columns = {name: re.findall(r"\w+", listed) for name, listed in rows}
    assert list(columns) == ["scores", "turns", "means", "gaps"]
    assert {name: list(run.to_pandas(name)) for name in columns} == columns
    assert re.findall(r"\w+", Path("scores.csv").read_text().splitlines()[0]) == columns["scores"]


def test_models_are_priced_with_no_key_and_share_a_table(server, monkeypatch):
    assert "Nothing was called." in printed([*ESTIMATE, "--limit", 1])
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert "Scores by setting and task" in printed([*PLAY_MODELS, "--limit", 1])


def test_the_preset_prints_how_it_differs_from_the_paper():
    Path("spider").mkdir()
    output = printed([*PRESET, "--data", write_sums(Path("sums.json"), 1)])
    assert_shows(output, "Prompts are in our own words.")
