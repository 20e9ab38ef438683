"""The paper's data, set-up and figures (arXiv 2505.06120)."""

from manyturn.core.config import EXAMPLE_HELPER
from manyturn.engine.suite import Preset
from manyturn.files.downloads import DataSet, RemoteFile

_ROOT = (
    "https://raw.githubusercontent.com/microsoft/lost_in_conversation/"
    "ba6b9a2198b4f64bf2133b8a9d9a28ca0f65b1d7/data"
)
_CREDIT = "By Laban, Hayashi, Zhou and Neville, from github.com/microsoft/lost_in_conversation."


def _data_set(name: str, description: str, sources: str, file: str, blob: str) -> DataSet:
    licence = f"MIT (its dataset card says CDLA-Permissive-2.0). The terms of {sources} also apply."
    remote = RemoteFile(file, f"{_ROOT}/{file}", f"git:{blob}")
    return DataSet(name, description, _CREDIT, licence, (remote,))


DATA_SETS = (
    _data_set(
        "lost-in-conversation",
        "627 sharded instructions in six tasks, 30 MB. `database` also needs Spider's test-suite "
        "databases, from the link at github.com/taoyds/test-suite-sql-eval.",
        "GSM8K, HumanEval, LiveCodeBench, Spider, BFCL, ToTTo and Summary of a Haystack",
        "sharded_instructions_600.json",
        "606cef49f98e20fddcb2afca20c59236937e08c4",
    ),
    _data_set(
        "lost-in-conversation-translation",
        "30 German documents to translate.",
        "WMT 2019",
        "sharded_translation.json",
        "9aa5f947c04c3a61970f725ffeb725b691f46cf9",
    ),
)

PRESET = Preset(
    {
        "data": ["lost-in-conversation"],
        "settings": ["full", "concat", "sharded"],
        "repeats": 10,
        "temperature": 1.0,
        "max_tokens": 1000,
        "reasoning_tokens": 9000,  # The paper gave reasoning models 10,000 in all.
        "helper": EXAMPLE_HELPER,
        "rules": "paper",
        "options": {
            "user_temperature": 1.0,
            "reading": "helper",
            "recap": "said",
            "time_limit": 6.0,
        },
    },
    caveats=(
        "Prompts are in our own words. A run file's `prompts` can replace each of them.",
        "The simulated user is checked against its shard, retried, and capped in turns.",
        "One helper call gives a reply's type and answer. If it fails, rules read the reply.",
        f"{EXAMPLE_HELPER} replaces the paper's gpt-4o-mini (simulated user and reader) and "
        "gpt-4o (judge), which OpenAI shuts down on 2027-01-14.",
        "Code runs in a sandbox with the standard library alone, and SQL runs read-only.",
        "A summary's first documents are sent once, and `gradual` merges shards by rule.",
    ),
)

_SETTINGS = ("full", "concat", "sharded")
# Tables 1 and 4: the model, then its score in each of those settings.
_BY_TASK = {
    "code": ("GPT-4o-mini", 75.9, 66.7, 50.3),
    "database": ("GPT-4o-mini", 89.3, 90.7, 40.2),
    "actions": ("GPT-4o-mini", 94.1, 92.2, 52.4),
    "data2text": ("GPT-4o-mini", 35.9, 31.2, 19.8),
    "math": ("GPT-4o-mini", 88.1, 88.0, 58.7),
    "summary": ("GPT-4o-mini", 14.9, 12.5, 7.2),
    "translation": ("GPT-4o", 35.9, 38.5, 40.9),
}
SCORES = {
    (task, setting): (model, score / 100)
    for task, (model, *scores) in _BY_TASK.items()
    for setting, score in zip(_SETTINGS, scores, strict=True)
}
BINARY_TASKS = ("code", "database", "actions", "math")
# Table 2: GPT-4o-mini's mean over those four tasks.
REPETITION = {"full": 0.868, "concat": 0.844, "sharded": 0.504, "recap": 0.665, "snowball": 0.618}
# Tables 6 and 7, over all the paper's models.
BY_FIRST_ATTEMPT = (0.309, 0.405, 0.517, 0.604, 0.644)
BY_VERBOSITY = (0.407, 0.408, 0.401, 0.386, 0.356)
