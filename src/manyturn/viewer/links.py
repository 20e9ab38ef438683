"""Every address in one run. Each holds all that its page needs, so it can be passed on."""

from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

import msgspec

from manyturn.report.reading import Reading
from manyturn.report.scores import Selection


@dataclass(frozen=True)
class Links:
    name: str
    within: Selection = field(default_factory=Selection)
    """The list that the reader came from, which the next and previous ones are of."""
    raw: bool = False

    def to(self, page: str = "", **query: object) -> str:
        given = {name: value for name, value in query.items() if value not in (None, "", False)}
        return f"/{quote(self.name, safe='')}/{page}" + f"?{urlencode(given)}" * bool(given)

    def listing(self, selection: Selection, **more: object) -> str:
        return self.to("conversations", **msgspec.to_builtins(selection) | more)

    def conversation(
        self, job: str, place: int = 0, turn: int | None = None, **more: object
    ) -> str:
        query = msgspec.to_builtins(self.within) | {"score": place, "raw": int(self.raw)} | more
        return self.to(f"conversations/{quote(job)}", **query) + f"#turn-{turn}" * bool(turn)

    def turns(self, reading: Reading, first: int, last: int, blind: bool, prefix: str) -> str:
        page = f"conversations/{quote(reading.state.job.id)}/turns"
        shown = {"blind": int(blind), "raw": int(self.raw), "prefix": prefix}
        return self.to(page, score=reading.place, first=first, last=last, **shown)

    def shown(self, step: int) -> str:
        return self.to(f"steps/{step}")
