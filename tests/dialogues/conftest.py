import pytest

import manyturn

from support.dialogues import with_judge, write
from support.server import Server


@pytest.fixture
def server():
    with Server(with_judge()) as running:
        yield running


@pytest.fixture
def play(server, tmp_path, out):
    """Plays the given records, or else what the options name, with a judge on the server."""

    def run(*records, file="dialogues.jsonl", **options):
        data = {"data": write(tmp_path / file, *records)} if records else {}
        models = {"models": "openai/agent-1.5", "helper": "openai/judge", "base_url": server.url}
        return manyturn.run("dialogues", **models | data | {"out": out} | options)

    return run


@pytest.fixture
def published(samples):
    return samples / "dialogues"
