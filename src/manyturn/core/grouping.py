"""Sorting things into groups, in the order in which each group is first met."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def group_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    return collect((key(item), item) for item in items)


def collect(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    """From values that each come with their group."""
    groups: dict[K, list[T]] = {}
    for group, value in pairs:
        groups.setdefault(group, []).append(value)
    return groups
