"""`manyturn rescore`"""

from manyturn.cli import options as shared


def rescore(
    folder: shared.Folder, rules: shared.Rules = None, options: shared.SuiteOptions = None
) -> None:
    """Grade a run's stored replies again, without calling the agent."""
    chosen = shared.given(rules=rules, options=shared.pairs(options))

    from manyturn.api import runs
    from manyturn.cli.progress import Progress, conclude

    conclude(Progress().follow(lambda watcher: runs.grade_again(folder, chosen, watcher)))
