"""The system prompts of `--system`: reading them, and naming the agents that they make."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from manyturn.core.config import SystemPrompt
from manyturn.core.errors import InputError
from manyturn.core.hashing import digest
from manyturn.core.model import Model
from manyturn.core.text import well_formed
from manyturn.files.text import read_text

MARK = "+system:"
"""In an agent's label, it stands between the model and the prompt's name."""
_MAX_BYTES = 2**20
_FILE_NAME = re.compile(r"[.~]*/\S+/\S+|[\w./~-]+\.[a-z]\w*")


def read_system(given: str | SystemPrompt, folder: Path = Path()) -> SystemPrompt:
    """The prompt with its text and name. A file's name is its stem, and a text's is a digest."""
    if isinstance(given, SystemPrompt):
        name, text = given.name, given.text
    elif _is_file(given, path := folder / os.path.expanduser(given)):  # noqa: PTH111
        name, text = path.stem, read_text(path, _MAX_BYTES)
        if not text.strip():
            raise InputError(f'{path} is empty. For an agent with no prompt, give --system "".')
    else:
        name, text = "", given
    if not (text := well_formed(text.strip())):
        return SystemPrompt()
    return SystemPrompt(name=name or digest(text).hex()[:6], text=text)


def _is_file(given: str, path: Path) -> bool:
    """One word that looks like a path is one, so that a typo is never sent as the prompt."""
    looks_so = " " not in given and _FILE_NAME.fullmatch(given)
    return bool(looks_so or (given and os.path.exists(path)))  # noqa: PTH110  # Text may be long.


def with_systems(
    models: Sequence[Model], systems: Sequence[str | SystemPrompt]
) -> Iterator[tuple[Model, str, str]]:
    """Each model with each prompt, as the model, its label with the prompt's name, and the text."""
    prompts = [read_system(given) for given in systems] or [SystemPrompt()]
    names = [prompt.name for prompt in prompts]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two system prompts are named {twice[0]!r}. Remove or rename one.")
    for model in models:
        for prompt in prompts:
            if prompt.text and not model.takes_system:
                raise InputError(
                    f"{model.label} is sent no system message, so --system would change nothing. "
                    "Give its function a `system` parameter, or put {{system}} in its file."
                )
            label = f"{model.label}{MARK}{prompt.name}" if prompt.text else model.label
            yield model, label, prompt.text
