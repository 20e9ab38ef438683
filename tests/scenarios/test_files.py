import csv
import datetime
import io
import json
import re
import zipfile
from pathlib import Path

import jsonschema
import openpyxl
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.files.tables import Columns, read_table

from support.commands import manyturn_command
from support.scenarios import cases_of

YAML = """\
scenarios:
  - id: 007
    system: Be brief; be kind.
    critical: true
    turns:
      - user: "Café „Gruß“, €5, and\\na \\"second\\" line"
      - user: no
        expect:
          - contains: 1.10
          - contains: 007
          - number: 2.5
    every_turn:
      - max_words: 50
  - id: b
    turns:
      - user: yes
        expect:
          - contains: no
"""
ROWS = [
    "scenario turn system critical user contains contains number max_words".split(),
    ["007", "1", "Be brief; be kind.", "TRUE", 'Café „Gruß“, €5, and\na "second" line'],
    ["007", "2", "", "", "no", "1.10", "007", "2.5", ""],
    ["007", "every", "", "", "", "", "", "", "50"],
    ["b", "1", "", "", "yes", "no", "", "", ""],
]
BLANK = [""] * 9
UNTIDY = [
    ["Support tests, May; by user", *BLANK[1:]],
    BLANK,
    [f" {name.replace('_', ' ').title()}" for name in ROWS[0]],
    ROWS[2],
    BLANK,
    ["", *ROWS[1][1:]],
    *ROWS[3:],
    BLANK,
]


def as_csv(rows, delimiter=",", ending="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue().replace("\r\n", "\n").replace("\n", ending)


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def workbook(rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, (value, style) in cells.items():
        book.active[place] = value
        book.active[place].number_format = style
    book.create_sheet("Notes").append(["Ask Sam", datetime.date(2025, 5, 1)])
    book.save("s.xlsx")
    return "s.xlsx"


@pytest.fixture
def clean():
    return cases_of(write("clean.yaml", YAML))


def test_yaml_keeps_the_text_that_was_typed(clean):
    step = clean[0]["steps"][1]
    assert (clean[0]["id"], step["user"]) == ("007", "no")
    assert [check["value"] for check in step["checks"]] == [["1.10"], ["007"], "2.5"]


def test_variables_keep_the_text_that_was_typed():
    text = (
        "id: a\nvariables: {v: [no, 1.10, 007]}\nturns: {user: '{{v}}', expect: {equals: '{{v}}'}}"
    )
    assert [case["steps"][0]["user"] for case in cases_of(write("s.yaml", text))] == [
        "no",
        "1.10",
        "007",
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (as_csv(ROWS), "utf-8"),
        (as_csv(UNTIDY, ending="\r\n"), "utf-8-sig"),
        (as_csv(UNTIDY, ";", "\r\n").replace("2.5", "2,5"), "cp1252"),
        ("sep=;\n" + as_csv(ROWS, ";"), "utf-8-sig"),
        (as_csv(UNTIDY, "\t", "\r\n"), "utf-16"),
    ],
    ids=["clean", "bom", "european", "sep", "tabs"],
)
def test_a_table_as_excel_saves_it_gives_the_same_cases(clean, text, encoding):
    assert cases_of(write("s.csv", text, encoding)) == clean


def test_a_workbook_gives_the_text_that_its_cells_show(clean):
    shown = {"A4": (7, "000"), "F4": (1.1, "0.00"), "G4": (7, "000"), "H4": (2.5, "General")}
    assert cases_of(workbook(UNTIDY, B4=(2, "General"), D6=(True, "General"), **shown)) == clean


def test_a_table_may_have_notes_loose_names_and_continental_numbers():
    text = "scenario;user;number;Notes;# Owner\nsum;Hi;;ask;Sam\nSum;How many?;1.250,5;;"
    [case] = cases_of(write("s.csv", text))
    assert (case["id"], case["steps"][1]["checks"][0]["value"]) == ("sum", "1250.5")


def test_json_and_json_lines_give_the_same_cases(clean):
    records = yaml.load(YAML, yaml.BaseLoader)["scenarios"]
    assert cases_of(write("a.json", json.dumps({"scenarios": records}, indent="\t"))) == clean
    assert cases_of(write("b.json", json.dumps(records, indent=2))) == clean
    assert cases_of(write("c.jsonl", "\n".join(map(json.dumps, records)))) == clean


MISSPELT = YAML.replace("contains: 007", "contians: 007")


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("s.yaml", MISSPELT, "line 10: unknown check 'contians'. Did you mean 'contains'?"),
        (
            "s.json",
            '{"scenarios": [{"id": "a",\n"turns": [{"user": "Hi",\n"expect": {"regx": "a"}}]}]}',
            "line 3: unknown check 'regx'. Did you mean 'regex'?",
        ),
        (
            "s.csv",
            "Tests\nScenario,User,Contians\na,Hi,x",
            "line 2: unknown column 'Contians'. Did you mean 'contains'?",
        ),
        ("s.yaml", YAML.replace("expect", "expcet"), "line 8: unknown key 'expcet'"),
        ("s.yaml", YAML.replace("id: b", "id: '007'"), "line 14: the id '007' is also at"),
        ("s.yaml", YAML.replace("1.10", "#12"), "line 9: `contains` has no value"),
        ("s.yaml", "scenarios:\n- id: a\n  turns: [{user: Hi}]", "line 2: 'a' checks nothing"),
        (
            "s.yaml",
            "id: a\nvariables: {x: 1}\nturns:\n- user: '{{y}}'",
            "line 4: there is no variable 'y'",
        ),
        (
            "s.yaml",
            "id: a\nvariables: " + json.dumps({name: [*range(10)] for name in "abcdefghij"}),
            "line 2: that is 10,000,000,000 variants",
        ),
        ("s.yaml", "", "holds no scenario"),
        ("s.csv", "scenario,user,contains\na,Hi, you,x", "line 2: 'x' is under no heading"),
        ("s.csv", 'scenario,user,contains\na,"Hi,x\nb,Ho,y', "line 2: not valid CSV"),
        ("s.csv", "scenario,user,regex\na,Hi,\na,Ho,(", "line 3: /(/ is not a regular"),
        ("s.csv", "scenario,user,contains\na,Hi,\na,,x", "line 3: a turn needs"),
        ("s.csv", "scenario;user;number\na;Hi;1,250", "line 2: 1,250 could be thousands"),
        ("s.csv", "a,b\n1,2", "no rows under a header"),
        ("s.xlsx", "scenario,user", "not a readable workbook"),
        ("s.xls", "", "Save it as .xlsx"),
    ],
)
def test_a_mistake_names_its_line_and_cure(name, text, complaint):
    with pytest.raises(manyturn.InputError, match=f"{name}.*{re.escape(complaint)}"):
        cases_of(write(name, text))


@pytest.mark.parametrize(
    "cell", [("=1+1", "General"), ("#N/A", "General"), (datetime.date(2025, 3, 4), "d-mmm")]
)
def test_a_cell_whose_text_is_not_known_is_refused(cell):
    with pytest.raises(manyturn.InputError, match="sheet Sheet, cell F3"):
        cases_of(workbook(ROWS, F3=cell))


def test_a_workbook_that_unpacks_past_the_limit_is_refused():
    with zipfile.ZipFile("s.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(33 * 2**20))
    with pytest.raises(manyturn.InputError, match="32 MiB, the limit"):
        cases_of("s.xlsx")


_CELL = st.text('ab éü,;\t|"\n', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(_CELL, _CELL), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_cells_survive_any_delimiter(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    write(path, as_csv([["One", "Two"], *rows], delimiter, "\r\n"), "utf-8-sig")
    assert [
        (row.get("one"), row.get("two")) for row in read_table(path, Columns(["one", "two"]))
    ] == rows


def test_the_schema_and_the_reader_accept_the_guides_examples_and_refuse_a_misspelling():
    schema = jsonschema.Draft202012Validator(json.loads(manyturn_command("schema").stdout))
    schema.check_schema(schema.schema)
    guide = (Path(__file__).parents[2] / "docs/scenarios.md").read_text()
    examples = re.findall(r"```yaml\n(scenarios:.*?)```", guide, re.DOTALL)
    assert examples
    for example in (YAML, *examples):
        schema.validate(yaml.safe_load(example))
        model = "openai/gpt-4o-mini"
        assert manyturn.estimate(
            "scenarios", data=write("s.yaml", example), models=model, helper=model
        )
    assert not schema.is_valid(yaml.safe_load(MISSPELT))
