"""What the demo says as it plays."""

import shlex

from rich.console import Console
from rich.text import Text

from manyturn.api.runs import Run
from manyturn.cli.console import messages, say
from manyturn.cli.progress import Progress
from manyturn.engine.job_runner import JobResult
from manyturn.report.terminal import plain, show_conversation

_SETTINGS = {"full": "one message", "concat": "as a list", "sharded": "over turns"}


class Narrator(Progress):
    """Prints a line for each case, once it is played in every setting."""

    def __init__(self) -> None:
        super().__init__()
        self._scores: dict[str, dict[str, float | None]] = {}

    def finished(self, outcome: JobResult) -> None:
        scores = self._scores.setdefault(outcome.job.case, {})
        scores[outcome.job.setting] = outcome.scores[0].value
        if len(scores) == len(_SETTINGS):
            line = Text(f"  {outcome.job.case:<10}")
            for setting, words in _SETTINGS.items():
                line.append(f"  {words} ").append(*_mark(scores[setting]))
            messages().print(line)


def introduce(model: str) -> None:
    say(
        f"{model} is asked to build a JSON object from three facts.\n"
        "It gets them in one message (full), as a list in one message (concat),\n"
        "and one at a time (sharded). A rule checks each answer.\n"
    )


def show_one_failure(run: Run) -> None:
    played = {(record["case"], record["setting"]): record for record in run.conversations()}
    lost = [
        (played[case, "full"], record)
        for (case, setting), record in played.items()
        if setting == "sharded" and record["score"] == 0 and played[case, "full"]["score"] == 1
    ]
    if not lost:
        return
    # One that was not cut, and is of middling length: typical, and short enough to read.
    lost.sort(key=lambda pair: (bool(pair[1]["scores"][0]["flags"]), len(str(pair[1]["messages"]))))
    whole, sharded = lost[len(lost) // 4]
    console = Console()
    for title, conversation in (("In one message", whole), ("The same case over turns", sharded)):
        console.print(plain(f"\n{title}", "bold"))
        show_conversation(conversation["messages"], console)
        style = "green" if conversation["score"] else "red"
        console.print(plain(f"  {conversation['scores'][0]['reason']}", style), soft_wrap=True)


def suggest_next_steps(run: Run) -> None:
    folder = shlex.quote(str(run.path))
    say(
        f"\nRead the conversations:  manyturn view {folder}"
        f"\nFind out why it is lost: manyturn diagnose {folder}"
        f"\nTry what fixes it:       manyturn run {folder} --policy recap --policy consolidate"
    )


def _mark(score: float | None) -> tuple[str, str]:
    return ("?", "yellow") if score is None else ("✓", "green") if score == 1 else ("✗", "red")
