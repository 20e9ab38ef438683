"""What other installed packages add, through entry points."""

import functools
from typing import Any, Literal

from manyturn.core.errors import InputError, describe

Kind = Literal["suites", "graders", "policies", "providers"]


@functools.cache
def extensions(kind: Kind) -> dict[str, Any]:
    """By name, and not yet loaded. This reads every package's metadata, so try built-ins first."""
    from importlib.metadata import entry_points

    joint = "-" if kind == "policies" else "_"  # As the built-in ones of that kind are spelt.
    points = entry_points(group=f"manyturn.{kind}")
    return {it.name.lower().replace("_", joint): it for it in points}


@functools.cache
def load_extension(kind: Kind, name: str) -> Any:
    """None if no package offers that name."""
    if (point := extensions(kind).get(name)) is None:
        return None
    try:
        return point.load()
    except Exception as error:
        raise InputError(
            f"{point.value}, which offers {name!r}, cannot be loaded: {describe(error)}. "
            "Mend or uninstall its package."
        ) from None
