"""`manyturn rescore`"""

from typing import Annotated

from typer import Option

from manyturn.cli import options as shared


def rescore(
    folder: shared.Folder,
    rules: shared.Rules = None,
    data: Annotated[
        list[str] | None, Option(metavar="PATH", help="The cases that imported logs lack.")
    ] = None,
    helper: shared.Helper = None,
    base_url: shared.BaseUrl = None,
    databases: shared.Databases = None,
    no_sandbox: shared.NoSandbox = None,
    plugins: shared.Plugins = None,
    options: shared.SuiteOptions = None,
    concurrency: shared.Concurrency = None,
    engine: shared.Engine = None,
    ray_address: shared.RayAddress = None,
    workers: shared.Workers = None,
    budget: shared.Budget = None,
) -> None:
    """Grade a run's stored replies again, without calling the agent."""
    chosen = shared.given(locals(), "folder")

    from manyturn.api import runs
    from manyturn.cli.progress import Progress, conclude

    conclude(Progress().follow(lambda listener: runs.grade_again(folder, chosen, listener)))
