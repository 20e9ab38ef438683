import asyncio

from manyturn.core.transcript import Turn
from manyturn.engine.journal import LocalJournal


class Ledger:
    """A store that knows which jobs' endings have been committed."""

    def __init__(self):
        self.ended, self.durable, self.commits = set(), set(), 0

    def end_play(self, job, transcript):
        self.ended.add(job)

    def put_turn(self, job, number, turn):
        pass

    def commit(self):
        self.durable |= self.ended
        self.commits += 1


def test_jobs_that_end_together_share_one_commit_and_each_is_durable():
    store = Ledger()
    journal = LocalJournal(store)

    async def end(job):
        await journal.end_play(job, None)
        assert job in store.durable
        await journal.put_turn(job, 1, Turn(user="Hello.", reply="Hello."))

    async def two_waves():
        for wave in "ab":
            await asyncio.gather(*(end(f"{wave}{number}") for number in range(20)))

    asyncio.run(two_waves())
    assert store.commits == 2
