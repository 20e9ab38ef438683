"""Prompts, each of which a run file can override."""

from collections.abc import Mapping
from string import Template

from manyturn.core.errors import InputError, suggest, unknown


def with_overrides(defaults: Mapping[str, str], overrides: Mapping[str, str]) -> dict[str, str]:
    for name, text in overrides.items():
        if not defaults:
            raise InputError("This suite has no prompts to replace. Remove `prompts`.")
        if name not in defaults:
            raise unknown("prompt", name, defaults)
        usual = [f"${it}" for it in Template(defaults[name]).get_identifiers()]
        if usual and not Template(text).get_identifiers():
            raise InputError(
                f"The prompt {name} would hold nothing of the case. Use {', '.join(usual)}."
            )
    return {**defaults, **overrides}


def fill(prompts: Mapping[str, str], name: str, values: Mapping[str, str]) -> str:
    """Values are put in as they are, so a `$` or a brace in a case stays text."""
    template = Template(prompts[name])
    for placeholder in template.get_identifiers():
        if placeholder not in values:
            hint = suggest(f"${placeholder}", [f"${it}" for it in values])
            raise InputError(f"The prompt {name} has no value for ${placeholder}. {hint}")
    return template.safe_substitute(values).strip()


def is_for_grading(name: str) -> bool:
    """Then it shapes no conversation, and a rescore may bring it up to date."""
    return name.startswith("judge.") or name.endswith(".rubric")
