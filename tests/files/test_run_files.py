from pathlib import Path

import pytest

import manyturn

from support.runs import summary


@pytest.fixture
def run_file(tmp_path, sums):
    def write(text, encoding="utf-8"):
        path = tmp_path / "plans" / "run.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    return write


def test_a_run_file_as_people_write_it(run_file, server, tmp_path):
    text = f"""
Suite: Sharded
data: ../sums.json
out: results
settings: full, sharded
Max-Tokens: 200
limit:
models:
  - &first
    name: openai/a
    label: 007
    base_url: {server.url}
    parameters: {{top_p: 0.9, stop: ["no", END], logprobs: false}}
  - <<: *first
    label: no
    temperature: 0
"""
    run = manyturn.run(run_file(text.replace("\n", "\r\n"), "utf-8-sig"), limit=1)
    assert run.path == tmp_path / "plans" / "results"
    assert [(gap.agent, gap.setting) for gap in run.report().gaps] == [
        ("007", "sharded"),
        ("no", "sharded"),
    ]
    common = {"max_tokens": 200, "top_p": 0.9, "stop": ["no", "END"], "logprobs": False}
    sent = [row["parameters"] for row in summary(run)["sent"]]
    assert sent == [common | {"temperature": 1}, common | {"temperature": 0}]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("repaets: 3", "line 3: unknown key 'repaets'. Did you mean 'repeats'?"),
        ("repeats: many", "line 3: in 'repeats', expected a whole number"),
        ("repeats: 0", "line 3: in 'repeats', expected a whole number >= 1"),
        ("rules: papre", "line 3: 'rules' cannot be 'papre'. Did you mean 'paper'?"),
        ("task: maht", "line 3: Unknown task 'maht'. Did you mean 'math'?"),
        ("settings: [ful]", "line 3: Unknown setting 'ful'. Did you mean 'full'?"),
        ("options:\n  dificulty: 2", "line 4: unknown key 'dificulty'. Did you mean 'difficulty'?"),
        (
            "models:\n  - openai/a\n  - opnai/b",
            "line 5: Unknown model 'opnai/b'. Did you mean 'openai/b'?",
        ),
        (
            "model: gpt-4o-mni",
            "line 3: Unknown model 'gpt-4o-mni'. Did you mean 'openai/gpt-4o-mini'?",
        ),
        ("models:\n  - name: openai/a\n    api_key: sk-secret", "line 5: unknown key 'api_key'"),
        ("suite: sharded", "line 3: the key 'suite' appears twice"),
        ("\tlimit: 3", "line 3: not valid YAML"),
        ("options: &a {x: *a}", "nested more than 64 deep"),
        pytest.param("options: " + "[" * 5000, "nested more than 64 deep", id="deep"),
    ],
)
def test_a_mistake_names_its_line_and_its_cure(run_file, line, message):
    with pytest.raises(manyturn.InputError) as refusal:
        manyturn.estimate(run_file(f"suite: sharded\nagent: json:dumps\n{line}\n"))
    assert "run.yaml" in str(refusal.value)
    assert message in str(refusal.value)
    assert "sk-secret" not in str(refusal.value)


def test_aliases_that_expand_without_end_are_refused(run_file):
    levels = [f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 10)}]" for n in range(12)]
    with pytest.raises(manyturn.InputError, match="200,000 values"):
        manyturn.run(run_file("\n".join(["k0: &k0 x", *levels])))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("shraded", {}, "Did you mean 'sharded'"),
        ("sharded", {}, "Name what to test"),
        ("sharded", {"modle": "openai/a"}, "Did you mean 'models'"),
        ("sharded", {"model": ["openai/a", "openai/a"]}, "named twice"),
        ("sharded", {"model": "openai/a", "policy": "al"}, "Did you mean 'all'"),
        ("sharded", {"model": "openai/a", "base_url": "localhost:8000"}, "must look like http"),
        ("sharded", {"model": "local/missing.gguf"}, "Cannot read missing.gguf"),
        ("missing.yaml", {}, "does not exist"),
        (Path(), {}, "holds no run"),
    ],
)
def test_a_wrong_call_gets_a_cure(source, options, message):
    with pytest.raises(manyturn.InputError, match=message):
        manyturn.estimate(source, **options)


def test_a_long_list_is_refused_at_the_line_where_it_passes_the_limit(run_file):
    with pytest.raises(manyturn.InputError, match=r"line 200000: .* 200,000 values"):
        manyturn.run(run_file("tasks:\n" + "- x\n" * 300_000))
