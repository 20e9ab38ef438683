"""A run's scores in two halves: one to search on, and one held out to confirm the winner."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from manyturn.core.hashing import digest
from manyturn.core.table import group_by
from manyturn.stats.pairing import Baselines, falls_short
from manyturn.store.reader import Entry

MOST_SEARCHED = 64
"""The most conversations that a candidate plays in the search."""


class Conversation(NamedTuple):
    """A recorded conversation, with those of its scores that lie in one half."""

    job: str
    entries: list[Entry]
    weight: float = 1.0
    """How many of the half's conversations it stands for."""

    @property
    def failed(self) -> bool:
        return any(entry.value != 1 for entry in self.entries)


class Halves(NamedTuple):
    searched: list[Conversation]
    """In the order in which candidates play them."""
    held_out: list[Conversation]


def split(entries: Sequence[Entry], baselines: Baselines[Entry], limit: int) -> Halves:
    """Gives whole clusters to the halves in turn, so each has its share of failures and tasks.

    At most `limit` clusters are held out. They are evenly spaced, which keeps those shares.
    """

    def place(cluster: list[Entry]) -> tuple[bool, str, float, bytes]:
        loss = fmean(_best(entry, baselines) - (entry.value or 0) for entry in cluster)
        passed = all(entry.value == 1 for entry in cluster)
        return passed, cluster[0].task, -loss, digest(cluster[0].unit.cluster)

    clusters = sorted(group_by(entries, lambda entry: entry.unit.cluster).values(), key=place)
    held_out = clusters[1::2]
    if len(held_out) > limit:
        held_out = [held_out[int((at + 0.5) * len(held_out) / limit)] for at in range(limit)]
    return Halves(_in_order(_conversations(clusters[::2]), baselines), _conversations(held_out))


def _conversations(clusters: Sequence[list[Entry]]) -> list[Conversation]:
    entries = (entry for cluster in clusters for entry in cluster)
    return [Conversation(*group) for group in group_by(entries, lambda entry: entry.job).items()]


def _in_order(conversations: list[Conversation], baselines: Baselines[Entry]) -> list[Conversation]:
    """Failures, which show a cure, mixed with at most as many passes, which show harm.

    Failures that pass at the baseline come first, since they are the likeliest to be cured.
    """

    def place(conversation: Conversation) -> tuple[bool, int, bytes]:
        entries, first = conversation.entries, conversation.entries[0]
        lost = any(falls_short(entry.value, _best(entry, baselines)) for entry in entries)
        return not lost, first.repeat, digest(first.unit, first.setting)

    kinds = group_by(sorted(conversations, key=place), lambda conversation: conversation.failed)
    passes = min(0.5, len(kinds.get(False, ())) / len(conversations))
    due = [
        ((at + 0.5) / (1 - passes if failed else passes), not failed, conversation)
        for failed, own in kinds.items()
        for at, conversation in enumerate(own)
    ]
    chosen = [conversation for *_, conversation in sorted(due)[:MOST_SEARCHED]]
    taken = group_by(chosen, lambda conversation: conversation.failed)
    return [one._replace(weight=len(kinds[one.failed]) / len(taken[one.failed])) for one in chosen]


def _best(entry: Entry, baselines: Baselines[Entry]) -> float:
    """What the score could be: its baseline's, or else full marks."""
    return fmean(baselines.values(entry) or [1.0])
