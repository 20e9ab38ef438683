"""`manyturn report`"""

from manyturn.cli import options as shared
from manyturn.core.errors import InputError


def report(
    folder: shared.Folder,
    as_json: shared.AsJson = False,
    markdown: shared.AsMarkdown = False,
    fail_under: shared.FailUnder = None,
    allow_unscored: shared.AllowUnscored = None,
    junit: shared.Junit = None,
    summary: shared.Summary = None,
) -> None:
    """Print a run's gaps and scores, even while it is going."""
    from manyturn.api.gating import gate_of
    from manyturn.api.runs import open_run
    from manyturn.cli.progress import deliver

    if as_json and markdown:
        raise InputError("Choose one of --json and --markdown.")
    run = open_run(folder)
    gate = None if fail_under is None else gate_of(run, fail_under, allow_unscored)
    result = run.report()
    if as_json:
        print(result.to_json())
    elif markdown:
        print(result.to_markdown(), end="")
    else:
        result.show()
    deliver(run, gate, junit, summary)
