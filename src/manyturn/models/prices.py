"""What a call costs."""

from manyturn.core.config import Price
from manyturn.core.messages import Usage


class Tariff:
    """The user's own price, or else the listed one. With no list, the model is free to call."""

    def __init__(self, model: str, price_list: str | None, own: Price | None) -> None:
        self._model = model
        self._price_list = price_list
        self._own = own
        self._listed = True

    def price(self, usage: Usage) -> float | None:
        if own := self._own:
            cached = usage.cached * (own.input if own.cached is None else own.cached)
            fresh = max(0, usage.input - usage.cached) * own.input
            return (fresh + cached + usage.output * own.output) / 1e6
        if self._price_list is None:
            return 0.0
        return self._listed_price(usage) if self._listed else None

    def _listed_price(self, usage: Usage) -> float | None:
        import genai_prices  # Slow to import.

        try:
            counts = genai_prices.Usage(
                input_tokens=usage.input,
                output_tokens=usage.output,
                cache_read_tokens=usage.cached,
                cache_write_tokens=usage.cache_written,
            )
            found = genai_prices.calc_price(counts, self._model, provider_id=self._price_list)
        except LookupError:
            self._listed = False
            return None
        except ValueError:  # The counts contradict each other.
            return None
        return float(found.total_price)


def listed_models() -> dict[str, list[str]]:
    """The models on each price list."""
    from genai_prices.data import providers

    return {provider.id: [model.id for model in provider.models] for provider in providers}
