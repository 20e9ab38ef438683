"""A user's own questions, in the forms in which people keep them."""

import datetime
import gzip
import json

import openpyxl
import pytest

import manyturn

from support.commands import manyturn_command
from support.questions import Studio, load
from support.runs import means


def written(tmp_path, name, content):
    text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    return tmp_path / name


def test_each_answer_gets_its_type_and_a_solver_passes_them_all(town, play, server):
    cases = load(town)
    assert [case.key.type for case in cases] == [
        "number",
        "number",
        "yes-no",
        "kinship",
        "time",
        "text",
    ]
    assert (cases[0].id, cases[0].question) == ("town-1", "How many can she sell?")
    server.mind = Studio(cases)
    assert means(play(data=town)) == {"original": 1}


def test_a_gzipped_csv_is_read_as_a_table(tmp_path):
    (tmp_path / "quiz.csv.gz").write_bytes(gzip.compress(b"question,answer\nHalf of 8?,4\n"))
    assert [case.key.text for case in load(tmp_path / "quiz.csv.gz")] == ["4"]


def test_a_workbook_and_a_european_csv_read_like_json(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["My quiz"],
        [],
        ["Prompt", "Expected Answer"],
        ["Half of 3?", 1.5],
        ["Is it?", True],
    ):
        book.active.append(row)
    book.save(tmp_path / "quiz.xlsx")
    csv = written(
        tmp_path, "quiz.csv", "\ufeff;QUESTION;Gold\r\n0;Half of 3?;1,5\r\n;;\r\n1;Is it?;TRUE"
    )
    records = [{"query": "Half of 3?", "target": 1.5}, {"query": "Is it?", "target": True}]
    wrapped = written(tmp_path, "quiz.json", json.dumps({"version": 1, "data": records}))
    assert load(tmp_path / "quiz.xlsx") == load(csv) == load(wrapped)
    assert [case.key.text for case in load(csv)] == ["1.5", "yes"]


@pytest.mark.parametrize(
    "content",
    [
        "question,A,B,C,answer\nWhich?,red,blue,green,b",
        "question,options,answer\nWhich?,red|blue|green,blue",
        [{"question": "Which?", "choices": {"text": ["red", "blue", "green"]}, "answerKey": "B"}],
        [{"question": "Which?", "choices": ["red", "blue", "green"], "answer": n} for n in (1, 0)],
        [{"question": "Which?", "choices": ["red", "blue", "green"], "answer": n} for n in (2, 3)],
    ],
)
def test_a_choice_may_be_a_letter_a_text_or_a_position(tmp_path, content):
    key = load(written(tmp_path, "q.csv" if isinstance(content, str) else "q.jsonl", content))[
        0
    ].key
    assert (key.type, key.text, str(key)) == ("choice", "B", "blue")


@pytest.mark.parametrize(
    ("content", "right"),
    [
        ("question,A,B,answer\nWhich?,red,blue,B. blue", "blue"),
        ("question,choices,answer\nWhich?,\"['red', 'blue']\",B", "blue"),
        ([{"question": "Which?", "options": ["A)red", "B)blue"], "answer": "B"}], "blue"),
        ([{"input": "Which?\nOptions:\n(A) red\n(B) blue", "target": "(B)"}], "blue"),
        (
            [
                {
                    "question": {
                        "stem": "Which?",
                        "choices": [{"text": "2", "label": "1"}, {"text": "1", "label": "2"}],
                    },
                    "answerKey": "1",
                }
            ],
            "2",
        ),
        ([{"question": "Which?", "choices": ["0", "3", "1"], "answer": n} for n in (1, 0)], "3"),
        (
            [
                {"question": "Which?", "choices": ["B", "A", "O"], "answer": answer}
                for answer in "AO"
            ],
            "A",
        ),
        ([{"question": "Which?", "choices": ["0,1", "0,4"], "answer": "0,4"}], "0,4"),
        ("Q,A\nWhich?,blue", "blue"),
        ("question,answers\nWhich?,\"['blue', 'navy']\"", "blue|navy"),
        ([{"Question": "Which?", "Answer": {"Aliases": ["navy"], "Value": "blue"}}], "blue|navy"),
        ([{"problem": "Which?", "solution": "We add 1. So $\\boxed{7}$."}], "7"),
        ([{"question": "Which?", "answer": 1e-15}], "0.000000000000001"),
    ],
)
def test_the_shapes_of_known_data_sets_give_the_right_key(tmp_path, content, right):
    case = load(written(tmp_path, "q.csv" if isinstance(content, str) else "q.jsonl", content))[0]
    assert (case.question, str(case.key)) == ("Which?", right)


@pytest.mark.parametrize(
    ("mark", "cells", "keys"),
    [
        (";", ["1.250", "1.250,50", "12,5"], ["1250", "1250.50", "12.5"]),
        (";", ["1,250", "1\u202f250,5", "-1 250"], ["1.250", "1250.5", "-1250"]),
        (";", ["1.250", "1,250", "0.5"], ["1.250", "1,250", "0.5"]),
        (";", ["€ 12,50", "12,5 %", "1,25E+03"], ["€12.50", "12.5 %", "1.25E+03"]),
        (";", ["CHF 1'250.50", "1.250.000"], ["1250.50 CHF", "1250000"]),
        (",", ["1,250", "3.142", "$1,250.50"], ["1,250", "3.142", "$1,250.50"]),
        (",", ["12,5", "1.250,5", "1.250"], ["12.5", "1250.5", "1250"]),
        (",", ["12,34,567", "($1,250.00)", '="007"'], ["1234567", "-$1,250.00", "007"]),
        (",", ["10.0.0.1", "192.168.100.200", "3.10.2", "4-4-2", "#1", "#metoo!"], None),
        (",", ["12/25/2024", "25.12.2024", "2024/12/25", "05/05/2024"], None),
        (",", ["03/04/2024", "25/12/2024"], ["2024-04-03|03/04/2024", "25/12/2024"]),
        (",", ["3/4/2024", "12/25/2024 0:00"], ["2024-03-04|3/4/2024", "12/25/2024"]),
        (";", ["03.04.2024", "2024-12-25 00:00:00"], ["2024-04-03|03.04.2024", "2024-12-25"]),
    ],
)
def test_numbers_and_dates_are_read_as_their_column_writes_them(tmp_path, mark, cells, keys):
    quoted = (cell.replace('"', '""') for cell in cells)
    rows = [f"question{mark}answer", *(f'What?{mark}"{cell}"' for cell in quoted)]
    cases = load(written(tmp_path, "q.csv", "\n".join(rows)))
    assert [case.key.text for case in cases] == (keys or cells)


@pytest.mark.parametrize(
    "error", ["#DIV/0!", "#N/A", "#NAME?", "#NV", "#WERT!", "#¡VALOR!", "#Н/Д", "####", "Err:502"]
)
def test_an_error_cell_is_refused_by_name_unless_it_is_declared_text(tmp_path, error):
    with pytest.raises(manyturn.InputError) as refusal:
        load(written(tmp_path, "q.csv", f"question,answer\nOne?,1\nTwo?,{error}"))
    assert f"line 3: its answer is {error}, which is a spreadsheet's error" in str(refusal.value)
    if error != "####":
        declared = f"question,answer,answer_type\nTwo?,{error},text"
        assert load(written(tmp_path, "q.csv", declared))[0].key.text == error


def test_answers_that_are_all_declared_text_are_not_read_as_dates(tmp_path):
    data = written(
        tmp_path, "q.csv", "id,question,answer\nq,Which split?,10/20/70\nr,Code?,3/4/2024"
    )
    replies = [{"case": "q", "reply": "10/20/70"}, {"case": "r", "reply": "3/4/2024"}]
    scores = manyturn.grade("questions", replies, data=data, options={"answer_type": "text"})
    assert [score.value for score in scores] == [1, 1]


def workbook(tmp_path, value, style):
    book = openpyxl.Workbook()
    book.active.append(["question", "answer", "ratio"])
    book.active.append(["What?", value, "#DIV/0!"])
    book.active.append(["And in words?", "12,50 €"])
    book.active["B2"].number_format = style
    book.save(tmp_path / "q.xlsx")
    return tmp_path / "q.xlsx"


@pytest.mark.parametrize(
    ("value", "style", "key"),
    [
        (datetime.date(2024, 3, 4), "mm-dd-yy", "2024-03-04"),
        (datetime.date(2024, 3, 4), "[$-407]d\\. mmmm yyyy;@", "2024-03-04"),
        (datetime.time(19, 30), "h:mm AM/PM", "7:30 PM"),
        (datetime.time(19, 30), "hh:mm:ss", "19:30"),
        (1250.5, '#,##0.00\\ "€"', "1250.50"),
        (-1250.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "-1250.50"),
        (0.125, "#,##0.0%", "12.5%"),
        (0.75, "# ?/?", "0.75"),
        (3.142, "General", "3.142"),
    ],
)
def test_a_workbooks_answer_is_what_its_cell_holds(tmp_path, value, style, key):
    assert load(workbook(tmp_path, value, style))[0].key.text == key


@pytest.mark.parametrize(
    ("value", "style", "said"),
    [
        ("#N/A", "General", "cell B2: it shows #N/A"),
        (datetime.date(2024, 3, 4), "d-mmm", "cell B2: .* Format it as Text"),
        (1250000, "#,##0,", "cell B2: .* Format it as Text"),
    ],
)
def test_a_cell_that_hides_what_was_typed_is_refused(tmp_path, value, style, said):
    with pytest.raises(manyturn.InputError, match=said):
        load(workbook(tmp_path, value, style))


@pytest.mark.parametrize(
    "fields",
    [
        {"answer": "A, C"},
        {"answer": ["red", "green"]},
        {"answer": [0, 2]},
        {"answer": "1,3"},
        {"answer": ["x", "z"], "choices": {"x": "red", "y": "blue", "z": "green"}},
    ],
)
def test_several_options_may_be_right(tmp_path, fields):
    record = {"id": "q", "question": "Which?", "choices": ["red", "blue", "green"]} | fields
    replies = [{"case": "q", "reply": f"Answer: {picked}"} for picked in ("C, A", "A", "A, B, C")]
    scores = manyturn.grade("questions", replies, data=written(tmp_path, "q.jsonl", [record]))
    assert [score.value for score in scores] == [1, 0, 0]


def test_nested_questions_take_the_context_that_holds_them(tmp_path):
    asked = [{"id": "a", "question": "Where?", "answers": [{"text": "Oslo", "answer_start": 3}]}]
    nested = {"data": [{"title": "Ida", "paragraphs": [{"context": "In Oslo.", "qas": asked}]}]}
    (case,) = load(written(tmp_path, "q.json", [nested]))
    assert (case.id, case.context, case.key.text) == ("a", "In Oslo.", "Oslo")


def test_an_instruction_is_kept_with_its_input(tmp_path):
    record = {"instruction": "Which city is named?", "input": "Oslo is cold.", "output": "Oslo"}
    (case,) = load(written(tmp_path, "q.jsonl", [record]))
    assert case.question == "Which city is named?\n\nOslo is cold."


def test_other_column_names_are_mapped(tmp_path):
    file = written(tmp_path, "q.csv", "Frage,Lösung\nWie viele?,3")
    assert (
        "--column question=NAME"
        in manyturn_command("grade", "questions", "--data", file, stdin="{}", status=2).stderr
    )
    mapped = ["--column", "question=Frage", "--column", "answer=Lösung"]
    reply = '{"case": "q-1", "reply": "3"}'
    assert (
        '"score": 1.0'
        in manyturn_command("grade", "questions", "--data", file, *mapped, stdin=reply).stdout
    )


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("q.csv", "question,answer\nOne?,1\nTwo?,", "q.csv, line 3: its answer is missing"),
        ("q.csv", "id,question,answer\na,One?,1\na,Two?,2", "line 3: the id 'a' is also at"),
        ("q.csv", "question;answer\nOne?;1,500", "decimal comma or a thousands mark"),
        ("q.csv", "question;answer\nOne?;1.500", "line 2: '1.500' could have a decimal point"),
        ("q.csv", "question;answer\nA?;1,5\nB?;1.5\nC?;1.500", "line 4: '1.500' could have"),
        ("q.csv", "question,answer\nOne?,03/04/2024", "line 2: .* 2024-04-03 or 2024-03-04"),
        ("q.csv", "q,a\nA?,13/04/2024\nB?,04/13/2024\nC?,3/4/2024", "line 4: .* its month first"),
        ("q.csv", "question,answer\nOne?,12/25/24", "line 2: .* a two-digit year"),
        ("q.csv", "question,answer\nWhen did it open?,45651", "line 2: .* days for 2024-12-25"),
        ("q.csv", "question,answer\n#REF!,1", "line 2: its question is #REF!"),
        ("q.csv", "question,answer,answer_type\nOne?,maybe,yes-no", "line 2: the answer 'maybe'"),
        ("q.csv", "question,A,B,C,D,answer\nOne?,x,,y,z,C", "line 2: the option 'b' is blank"),
        ("q.jsonl", [{"question": "Roots?", "answer": "1,2"}], "one number or two"),
        ("q.jsonl", [{"frage": "One?", "answer": 1}], "has no column 'question'"),
        (
            "q.jsonl",
            [{"question": "?", "choices": ["x", "y"], "answer": "z"}],
            "one of its choices",
        ),
        (
            "q.jsonl",
            [{"question": "?", "choices": ["x", "y", "z"], "answer": 1}],
            "from 0 or from 1",
        ),
        ("set/complex.jsonl", [{"id": "x", "question": "?", "answer": 1}], "the seed's line"),
        ("set/planning.jsonl", [{"id": 0, "question": "?", "answer": "So"}], "option is missing"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place_and_cure(tmp_path, name, content, said):
    with pytest.raises(manyturn.InputError, match=said):
        load(written(tmp_path, name, content))


def test_a_kinship_set_in_the_published_layout(tmp_path, play, server):
    story = "[Ana] met her son [Piet]. [Piet] has a sister, [Lotte]."
    written(
        tmp_path,
        "kin/test.jsonl",
        [
            {
                "id": "5f1c",
                "context": story,
                "question": "Lotte is Ana's?",
                "answer": "daughter",
                "task_level": "2",
            }
        ],
    )
    evolved = {
        "id": 0,
        "status": "pass",
        "context": story,
        "question": "And her man?",
        "option": "uncle",
    }
    written(
        tmp_path,
        "kin/complex.jsonl",
        [evolved | {"answer": "son-in-law"}, {"id": 1, "status": "fail", "answer": ""}],
    )
    server.mind = lambda call: "Answer: daughter"
    run = play(data=tmp_path / "kin", preset="paper")
    assert [(gap.setting, gap.difference, gap.cases) for gap in run.report().gaps] == [
        ("complex", -1, 1)
    ]
    assert {len(call.said) for call in server.calls} == {3}


def test_a_bot_with_its_own_memory_gets_a_new_session_for_the_other_order(tmp_path):
    written(
        tmp_path,
        "set/planning.jsonl",
        [{"id": 0, "question": "How?", "answer": "Add.", "option": "Halve."}],
    )
    heard = []

    class Bot:
        def __init__(self):
            heard.append(self)
            self.turns = 0

        def __call__(self, message):
            self.turns += 1
            return "Add."

    assert means(manyturn.run("questions", data=tmp_path / "set", agents=Bot)) == {"planning": 1}
    assert [bot.turns for bot in heard if bot.turns] == [1, 1]
