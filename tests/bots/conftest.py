import pytest

import manyturn

from support.bots import Shop, write_bot, write_orders


@pytest.fixture
def shop(server):
    server.mind = Shop()
    return server.mind


@pytest.fixture
def try_bot(server, out):
    def run(cases=2, options=None, **http):
        chosen = {"data": write_orders(cases), "settings": "multi", "out": out} | (options or {})
        return manyturn.run("scenarios", agent=write_bot(server, **http), **chosen)

    return run
