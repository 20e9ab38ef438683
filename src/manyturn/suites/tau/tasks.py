"""tau-bench's tasks as cases, and the published files that hold them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct, field

from manyturn.core.case import Case
from manyturn.core.config import Text
from manyturn.core.errors import InputError
from manyturn.files.downloads import DataSet, RemoteFile
from manyturn.files.records import read_records
from manyturn.files.shapes import Place
from manyturn.graders.checks.outcome import Action
from manyturn.suites.tau.airline import Airline
from manyturn.suites.tau.domain import Domain
from manyturn.suites.tau.retail import Retail

DOMAINS: Mapping[str, type[Domain]] = {"retail": Retail, "airline": Airline}
Part = Literal["DB", "COMMUNICATE", "NL_ASSERTION"]

_GITHUB = "https://raw.githubusercontent.com/sierra-research"
_TAU2 = f"{_GITHUB}/tau2-bench/a2c024725189473d2d7cea3a5cfdbcc67478e41f/data/tau2/domains"
_TAU1 = f"{_GITHUB}/tau-bench/59a200c6d575d595120f1cb70fea53cef0632f6b/historical_trajectories"
_SHA256 = {
    "retail/db.json": "413a65160adbdb5fde0ffc0015c49b6d70250b10c18128de169b597af7766765",
    "retail/tasks.json": "8e03ebce7901bd6218e7a7dc3105faa9324091a68058f7fe61c65262868812e8",
    "retail/split_tasks.json": "ed0580ec52575b63fbf76568af42490da6ee7783ecb4aa81af46961291358f20",
    "retail/policy.md": "2c9652afbce57d6e087768d37cda64d31c53d50b3e3225cfdb791bac66466467",
    "airline/db.json": "1af9fea6e03ca7ca15a22bb3fcaf3e351393e3fc9070b6777947da8996f7531b",
    "airline/tasks.json": "ccd8ba737b4cc371415af70151187788f728d6108d0916e73bb4317b40542052",
    "airline/split_tasks.json": "b22ced4d9a9850ac9aea31c53bdcb6d6009058140bd9acc7db37c1d36222ba8b",
    "airline/policy.md": "10dc0525421521208be39cee235bba84a16e2bcba9899eb93d92cd81d2f62fc4",
}
DATA_SET = DataSet(
    "tau",
    "tau-bench's retail and airline domains: 164 tasks, with their databases and policies, 10 MB.",
    "By Barres, Dong, Ray, Si and Narasimhan, from github.com/sierra-research/tau2-bench.",
    "MIT",
    tuple(RemoteFile(name, f"{_TAU2}/{name}", f"sha256:{sha}") for name, sha in _SHA256.items()),
)
LOG_SET = DataSet(
    "tau-logs",
    "200 recorded runs of gpt-4o on tau-bench's airline tasks, for `manyturn import`.",
    "By Yao, Shinn, Razavi and Narasimhan, from github.com/sierra-research/tau-bench.",
    "MIT",
    (
        RemoteFile(
            "gpt-4o-airline.json",
            f"{_TAU1}/gpt-4o-airline.json",
            "sha256:e9e6c0297660c537f83d4fd9c476ce7a9a86ecd2784874b7bfc13be598e37bfa",
        ),
    ),
    holds_logs=True,
)


class TauCase(Case, frozen=True, kw_only=True, omit_defaults=True):
    """One customer, and what must be true in the end. Its `task` is its domain."""

    scenario: list[str]
    """The customer's instructions: why they write, and then the rest in parts."""
    persona: str = ""
    actions: list[Action]
    """The gold calls. The database after them is the goal."""
    says: list[str]
    assertions: list[str] = field(default_factory=list)
    basis: list[Part]
    """The parts that the reward is made of."""
    tau1: bool = False
    policy: str = ""
    database: str = ""
    """The hash of the database's file. A case from a log has none."""


class _Instructions(Struct, frozen=True):
    reason_for_call: str
    known_info: str = ""
    unknown_info: str = ""
    task_instructions: str = ""


class _Scenario(Struct, frozen=True):
    instructions: _Instructions | str
    persona: str = ""


class _GoldAction(Struct, frozen=True):
    name: Text
    arguments: dict[str, Any] = {}


class _Criteria(Struct, frozen=True):
    actions: list[_GoldAction] = []
    communicate_info: list[str] = []
    nl_assertions: list[str] = []
    reward_basis: tuple[Part, ...] = ("DB", "COMMUNICATE")


class _Task(Struct, frozen=True):
    id: str
    user_scenario: _Scenario
    evaluation_criteria: _Criteria
    initial_state: Any = None


def to_case(written: Any, domain: str, at: Place) -> TauCase:
    """The case for a task in tau2's form."""
    task = at.convert(written, _Task)
    if task.initial_state:
        raise at.error("a task with an `initial_state` of its own cannot be played. Remove it.")
    told, criteria = task.user_scenario.instructions, task.evaluation_criteria
    told = _Instructions(told) if isinstance(told, str) else told
    rest = (told.known_info, told.unknown_info, told.task_instructions)
    return TauCase(
        id=f"{domain}-{task.id}",
        task=domain,
        scenario=[told.reason_for_call, *(part for part in rest if part.strip(". \n"))],
        persona=task.user_scenario.persona,
        actions=[Action(name=each.name, arguments=each.arguments) for each in criteria.actions],
        says=criteria.communicate_info,
        assertions=criteria.nl_assertions,
        basis=list(criteria.reward_basis),
    )


def read_tasks(folder: Path, domain: str, split: str) -> list[TauCase]:
    records = read_records(file_in(folder, "tasks.json"))
    cases = [to_case(record, domain, Place(origin)) for record, origin in records]
    if split == "base":
        return cases
    splits, origin = read_records(file_in(folder, "split_tasks.json"))[0]
    wanted = Place(origin, (split,)).convert(splits.get(split), list[str])
    return [case for case in cases if case.id.removeprefix(f"{domain}-") in wanted]


def domain_folders(data: list[str]) -> dict[str, Path]:
    """The folder of each domain that `--data` holds, or else of the fetched ones."""
    if not (data or DATA_SET.is_fetched()):
        raise InputError(
            "tau-bench's data is not here yet. Run `manyturn data fetch tau`, or name a folder "
            "that holds retail/ and airline/ with --data."
        )
    roots = list(map(Path, data)) or [DATA_SET.folder]
    folders = (each for root in roots for each in (root, *(root / name for name in DOMAINS)))
    if found := {each.name: each for each in folders if each.name in DOMAINS and each.is_dir()}:
        return found
    raise InputError(f"{roots[-1]} holds neither retail/ nor airline/. Name the folder that does.")


def file_in(folder: Path, name: str) -> Path:
    """The file of that name, which may be gzipped."""
    for path in (folder / name, folder / f"{name}.gz"):
        if path.is_file():
            return path
    raise InputError(f"{folder} lacks {name}. `manyturn data fetch tau` gets all the files.")
