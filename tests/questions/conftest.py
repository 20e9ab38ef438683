import pytest

import manyturn

from support.questions import TOWN_CSV


@pytest.fixture
def town(tmp_path):
    (tmp_path / "town.csv").write_text(TOWN_CSV)
    return tmp_path / "town.csv"


@pytest.fixture
def published(samples):
    return samples / "evolve"


@pytest.fixture
def play(server, out):
    defaults = {"models": "openai/model", "base_url": server.url, "out": out}
    return lambda suite="questions", **options: manyturn.run(suite, **defaults | options)
