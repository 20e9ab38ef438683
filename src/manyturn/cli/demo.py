"""`manyturn demo`"""

from typing import Annotated

from typer import Option

from manyturn.cli import options as shared

MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def demo(
    model: Annotated[str, Option(metavar="SPEC", help="The model to watch.")] = MODEL,
    limit: Annotated[int, Option(metavar="N", help="How many cases to play.")] = 30,
    out: shared.Out = None,
) -> None:
    """Watch a small real model get lost in conversation. It needs no key."""
    from manyturn.api import runs
    from manyturn.cli.narration import Narrator, introduce, show_one_failure, suggest_next_steps
    from manyturn.cli.progress import conclude

    options = {
        "model": model,
        "tasks": "record",
        "options": {"difficulty": 2},
        "limit": limit,
        "temperature": 0,
        "max_tokens": 500,
        "out": out,
    }
    introduce(model)
    run = Narrator().follow(lambda listener: runs.play("sharded", options, listener))
    show_one_failure(run)
    conclude(run)
    suggest_next_steps(run)
