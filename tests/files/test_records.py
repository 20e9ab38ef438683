import gzip
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.files.records import read_records
from manyturn.files.text import MAX_BYTES

from support.minds import sum_record

RECORDS = [sum_record(0) | {"question": "Café €5 – “why”?"}, sum_record(1)]
LINES = "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS)
ARRAY = json.dumps(RECORDS, indent=2, ensure_ascii=False)


def said(play, path, **options):
    return [played["messages"] for played in play(data=path, out=None, **options).conversations()]


@pytest.mark.parametrize(
    "saved",
    [
        LINES.encode(),
        ARRAY.replace("\n", "\r\n").encode("utf-8-sig"),
        LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
        LINES.replace("\n", "\r").encode("cp1252"),
        ("\n\n" + LINES.replace("\n", ",\n\ufeff") + "\n  \n").encode(),
        gzip.compress(LINES.encode(), mtime=0),
        LINES.replace('"task_id"', '"Task ID"').replace('"math"', '"Math"').encode(),
        LINES.replace('"shard_id": 2', '"shardId": "2"').encode(),
        (LINES + "\n" + LINES).encode(),
    ],
    ids=range(9),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(play, saved):
    Path("clean.json").write_text(json.dumps(RECORDS))
    Path("saved.json").write_bytes(saved)
    assert said(play, "saved.json") == said(play, "clean.json")


def without(key):
    return json.dumps({name: value for name, value in sum_record(9).items() if name != key})


def changed(**fields):
    return json.dumps(sum_record(9) | fields)


@pytest.mark.parametrize(
    ("third", "message"),
    [
        (without("answer"), "the field 'answer' is missing"),
        (without("task"), "the field 'task' is missing"),
        (changed(task="maths"), "unknown task 'maths'. Did you mean 'math'?"),
        (changed(answer="lots"), "'answer' must be a number"),
        (changed(shards=[]), "in 'shards', expected a list that is not empty"),
        (
            changed(shards=[{"shard_id": 1, "shard_text": "x"}]),
            "the field 'shards[0].shard' is missing",
        ),
        (
            changed(shards=[{"shard_id": "one", "shard": "x"}]),
            "in 'shards[0].shard_id', expected a whole",
        ),
        (changed(shards=[{"shard_id": 1, "shard": " "}]), "shard 1 has no text"),
        (
            changed(shards=[{"shard_id": 1, "shard": "x"}] * 2),
            "two shards have the same 'shard_id'",
        ),
        (changed(task_id="sum-1"), "the task_id 'sum-1' is also at bad.jsonl, line 2"),
        (changed()[:-9], "not valid JSON at column"),
        ('{"task": "math", "task": "code"}', "the key 'task' has two different values"),
        ("42", "each record must be a JSON object"),
        pytest.param('{"a":' * 100_000, "values are nested more than 64 deep", id="deep"),
    ],
)
def test_a_malformed_record_is_named_before_any_call(play, server, out, tmp_path, third, message):
    Path("bad.jsonl").write_text(f"{LINES}\n\n{third}")
    with pytest.raises(manyturn.InputError) as refusal:
        play(data="bad.jsonl", limit=1)
    assert f"bad.jsonl, line 4, record 3: {message}" in str(refusal.value).replace(
        f"{tmp_path}/", ""
    )
    assert not server.calls
    assert not out.exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no records"),
        (b"[]", "holds no records"),
        (ARRAY[:-1].encode(), "cut short"),
        (b"PK\x03\x04\0\0", "not a text file"),
        (gzip.compress(LINES.encode(), mtime=0)[:-20], "damaged gzip"),
        (LINES.encode() + b"\n\xc3", "line 3: unreadable bytes"),
    ],
    ids=range(6),
)
def test_an_unreadable_file_gets_a_cure(play, content, message):
    Path("bad.json").write_bytes(content)
    with pytest.raises(manyturn.InputError, match=message):
        play(data="bad.json")


def test_a_file_past_the_limit_is_refused(play):
    with Path("huge.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(manyturn.InputError, match="larger than 256 MiB"):
        play(data="huge.json")


def test_a_mistyped_path_gets_a_suggestion(play):
    with pytest.raises(manyturn.InputError, match=r"Did you mean 'sums\.json'"):
        play(data="sum.json")


objects = st.lists(st.dictionaries(st.text(), st.text() | st.integers(), max_size=3), min_size=1)


@given(objects, st.booleans(), st.booleans())
def test_any_objects_come_back_from_an_array_or_from_lines(records, as_lines, escaped):
    dumps = json.JSONEncoder(ensure_ascii=escaped).encode
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "any.json")
        path.write_bytes(("\n".join(map(dumps, records)) if as_lines else dumps(records)).encode())
        found = read_records(path)
    assert [record for record, _ in found] == records
    assert found[-1][1].line == (len(records) if as_lines else 1)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Où est ma commande ? Elle coûte 5 €."),
        ("cp1252", "It’s £5, and “naïve” to ask."),
        ("cp1250", "Gdzie jest moje zamówienie? Dziękuję"),
        ("cp1251", "Где мой заказ? Спасибо"),
        ("cp1253", "Πού είναι η παραγγελία μου"),
        ("cp932", "注文番号はどこですか"),
        ("gbk", "我的订单在哪里"),
        ("big5", "我的訂單在哪裡"),
        ("cp949", "내 주문은 어디에 있나요"),
        ("mac_roman", "Où est ma commande ? Merci, café"),
        ("utf-16-le", "No mark at the start: é"),
        ("utf-32", "é"),
        ("utf-8", "C+AGE- and ~{abcd~} are no escapes"),
    ],
)
def test_any_usual_encoding_is_read_and_named_unless_it_is_unicode(encoding, text, caplog):
    (file := Path("saved.jsonl")).write_bytes(f'{{"user": "{text}"}}'.encode(encoding))
    assert read_records(file)[0][0] == {"user": text}
    assert ("saved.jsonl is read as" in caplog.text) != encoding.startswith("utf")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_first_accent_late_in_a_long_file_is_read(encoding):
    lines = [*['{"user": "A line of plain text."}'] * 8000, '{"user": "Où est le café ?"}']
    (file := Path("saved.jsonl")).write_bytes("\n".join(lines).encode(encoding))
    assert read_records(file)[-1][0] == {"user": "Où est le café ?"}
