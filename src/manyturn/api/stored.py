"""The configuration of a whole stored run, which may have been launched many times."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from manyturn.agents.naming import label_of
from manyturn.core.config import Config, ModelConfig, model_config
from manyturn.engine.definition import Definition, address_of, tested_models
from manyturn.store import database
from manyturn.store.reader import Reader

_GATHERED = ("data", "settings", "policies", "plugins")


def stored_config(folder: Path) -> dict[str, Any]:
    """The latest launch's, with the agents, data and settings of all the earlier ones."""
    with database.reading(folder) as connection:
        store = Reader(connection)
        latest, definition = store.config(), store.definition()
        configs = [launch.config for launch in store.launches()]
    tested = tested_models(definition)
    models = {_label(it): _pinned(it, definition) for config in configs for it in config.models}
    models |= {_label(it): it for it in latest.models}
    agents = {label_of(it): it for config in configs for it in config.agents}
    gathered = {
        name: list(dict.fromkeys(it for config in configs for it in _listed(config, name)))
        for name in _GATHERED
    }
    # A plugin that has moved is known by where the latest launch found it.
    gathered["plugins"] = [
        it
        for it in gathered["plugins"]
        if it in latest.plugins or not it.endswith(".py") or Path(it).is_file()
    ]
    whole = replace(
        latest,
        # One that never replied was a mistake, and has been corrected since.
        models=[it for label, it in models.items() if label in tested],
        agents=[it for label, it in agents.items() if label in tested],
        moved=False,
        # The cluster that it was played on may be gone, and makes no difference to the results.
        engine="local",
        ray_address=None,
        workers=None,
        out=str(folder),
        **gathered,
    )
    fields: dict[str, Any] = msgspec.to_builtins(whole)
    return fields


def _listed(config: Config, name: str) -> list[str]:
    values: list[str] = getattr(config, name)
    return values or (["all"] if name == "policies" else [])


def _label(model: str | ModelConfig) -> str:
    config = model_config(model)
    return config.label or config.name


def _pinned(model: str | ModelConfig, definition: Definition) -> str | ModelConfig:
    """An earlier launch's model keeps its address, whatever `base_url` the latest one had."""
    return replace(model_config(model), base_url=address_of(_label(model), definition))
