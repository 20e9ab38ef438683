"""`manyturn schema`"""

import json


def schema() -> None:
    """Print the JSON Schema of a scenario file, for editors."""
    from manyturn.suites.scenarios.schema import scenario_schema

    print(json.dumps(scenario_schema(), indent=2))
