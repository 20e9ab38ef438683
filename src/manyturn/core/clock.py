"""The virtual clock, as a model is shown it."""

from datetime import UTC, datetime, timedelta

_BEGINNING = datetime(2025, 3, 3, 9, tzinfo=UTC)


def moment(seconds: float) -> datetime:
    return _BEGINNING + timedelta(seconds=seconds)


def stamped(text: str, seconds: float) -> str:
    """A time and not an age, which would rewrite every old message and defeat prompt caches."""
    stamp = f"[{moment(seconds):%Y-%m-%d %H:%M}] "
    return stamp + text.removeprefix(stamp)
