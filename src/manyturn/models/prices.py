"""What a call costs."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

from manyturn.core.config import Price
from manyturn.core.messages import Usage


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


class Tariff:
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
        # A look-up costs as much as all the rest of a call, so flat rates are found once.
        units = (Usage(1, 0), Usage(1, 0, cached=1), Usage(1, 0, cache_written=1), Usage(0, 1))
        prices = [self._look_up(unit) for unit in units]
        if None in prices:
            return lambda usage: None
        rates = _Rates(*(price or 0.0 for price in prices))
        large = Usage(3_000_000, 100_000, cached=1_000_000, cache_written=1_000_000)
        return rates if math.isclose(rates(large), self._look_up(large) or 0) else self._look_up

    @functools.cached_property
    def context(self) -> int | None:
        """The context size that the price list gives."""
        if self._price_list is None:
            return None
        import genai_prices

        try:
            usage = genai_prices.Usage(input_tokens=1)
            found = genai_prices.calc_price(usage, self._model, provider_id=self._price_list)
        except LookupError:
            return None
        return found.model.context_window

    def _look_up(self, usage: Usage) -> float | None:
        import genai_prices  # Slow to import.

        try:
            counts = genai_prices.Usage(
                input_tokens=usage.input,
                output_tokens=usage.output,
                cache_read_tokens=usage.cached,
                cache_write_tokens=usage.cache_written,
            )
            found = genai_prices.calc_price(counts, self._model, provider_id=self._price_list)
        except (LookupError, ValueError):  # Not listed, or counts that contradict each other.
            return None
        return float(found.total_price)


def listed_models() -> dict[str, list[str]]:
    """The models on each price list."""
    from genai_prices.data import providers

    return {provider.id: [model.id for model in provider.models] for provider in providers}
