"""`manyturn schema`"""

from manyturn.cli.console import write_json


def schema() -> None:
    """Print the JSON Schema of a scenario file, for editors."""
    from manyturn.suites.scenarios.schema import scenario_schema

    write_json(scenario_schema())
