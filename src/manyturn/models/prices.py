"""What a call costs."""

import contextlib
import functools
import importlib.util
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from manyturn.core.config import Price
from manyturn.core.hashing import digest
from manyturn.core.machine import cache_folder
from manyturn.core.messages import Usage

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


@dataclass(frozen=True)
class _Rates:
    """US dollars a token."""

    fresh: float
    cached: float
    cache_written: float
    output: float

    def __call__(self, usage: Usage) -> float:
        fresh = max(0, usage.input - usage.cached - usage.cache_written)
        cache = usage.cached * self.cached + usage.cache_written * self.cache_written
        return fresh * self.fresh + cache + usage.output * self.output


class Pricing:
    """The user's own price, or else the listed one. With no list, the model is free to call."""

    def __init__(self, model: str, price_list: str | None, own: Price | None) -> None:
        self._model, self._price_list, self._own = model, price_list, own

    @functools.cached_property
    def price(self) -> Callable[[Usage], float | None]:
        if own := self._own:
            cached = own.input if own.cached is None else own.cached
            return _Rates(*(rate / 1e6 for rate in (own.input, cached, own.input, own.output)))
        if self._price_list is None:
            return _Rates(0, 0, 0, 0)
        note = cache_folder() / "prices" / digest(self._price_list, self._model).hex()
        edition = _edition()
        with contextlib.suppress(OSError, msgspec.DecodeError):
            noted_for, noted = msgspec.json.decode(note.read_bytes(), type=tuple[str, _Rates])
            if noted_for == edition:
                return noted
        if not (rates := self._flat_rates()):
            return self._look_up
        with contextlib.suppress(OSError):
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_bytes(msgspec.json.encode((edition, rates)))
        return rates

    @functools.cached_property
    def context(self) -> int | None:
        """The context size that the price list gives."""
        found = self._price_list and self._calculate(Usage(1, 0))
        return found.model.context_window if found else None

    def _flat_rates(self) -> _Rates | None:
        """Fixed rates, which spare each call a slow look-up. None if they vary by size or hour."""
        large = Usage(3_000_000, 100_000, cached=1_000_000, cache_written=1_000_000)
        if not (found := self._calculate(large)) or _varies_by_hour(found.model.prices):
            return None
        units = (Usage(1, 0), Usage(1, 0, cached=1), Usage(1, 0, cache_written=1), Usage(0, 1))
        rates = _Rates(*(self._look_up(unit) or 0.0 for unit in units))
        return rates if math.isclose(rates(large), found.total_price) else None

    def _look_up(self, usage: Usage) -> float | None:
        found = self._calculate(usage)
        return float(found.total_price) if found else None

    def _calculate(self, usage: Usage) -> "PriceCalculation | None":
        import genai_prices  # Slow to import.

        try:
            counts = genai_prices.Usage(
                input_tokens=usage.input,
                output_tokens=usage.output,
                cache_read_tokens=usage.cached,
                cache_write_tokens=usage.cache_written,
            )
            return genai_prices.calc_price(counts, self._model, provider_id=self._price_list)
        except (LookupError, ValueError):  # Not listed, or counts that contradict each other.
            return None


def _varies_by_hour(prices: object) -> bool:
    return isinstance(prices, list) and any(
        hasattr(price.constraint, "start_time") for price in prices
    )


def _edition() -> str:
    """What cached rates are valid for: today, and the installed price list."""
    spec = importlib.util.find_spec("genai_prices")
    installed = Path(spec.origin).stat().st_mtime_ns if spec and spec.origin else 0
    return f"{datetime.now(UTC).date()} {installed}"


def listed_models() -> dict[str, list[str]]:
    """The models on each price list."""
    from genai_prices.data import providers

    return {provider.id: [model.id for model in provider.models] for provider in providers}
