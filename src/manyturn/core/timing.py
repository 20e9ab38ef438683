"""Timing an agent's reply."""

import time


class Stopwatch:
    """Measures the seconds from its creation."""

    def __init__(self) -> None:
        self._began = time.perf_counter()

    def seconds(self) -> float:
        return time.perf_counter() - self._began
