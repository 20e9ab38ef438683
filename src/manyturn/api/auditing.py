"""Auditing a suite: which of its cases are free, and which cannot be passed."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from manyturn.agents.participants import assemble
from manyturn.api.configure import Source, configure
from manyturn.auditing.auditor import audit_suite
from manyturn.auditing.findings import Audit
from manyturn.core.errors import InputError
from manyturn.core.threads import block_on
from manyturn.engine.schedule import ProgressListener
from manyturn.suites.registry import open_suite

_OF_A_RUN = {"model", "models", "agent", "agents", "policy", "policies", "out", "repeats"}


def audit(source: Source, /, **options: Any) -> Audit:
    """Tests a suite with agents that know nothing, and with its gold replies. It writes nothing.

    `source` is a suite or a run file, and options are a run file's keys, as for `run`.
    """
    return block_on(play_audit(source, options, ProgressListener()))


async def play_audit(
    source: Source, options: Mapping[str, Any], listener: ProgressListener
) -> Audit:
    if unused := sorted(_OF_A_RUN & options.keys()):
        raise InputError(
            f"An audit plays its own agents, and stores nothing. Remove `{unused[0]}`."
        )
    config, origin, _ = configure(source, options)
    # A run file's address may be only for the models that it tests.
    needs_url = config.helper or config.helpers or options.get("base_url")
    config = replace(
        config,
        models=[],
        agents=[],
        policies=[],
        repeats=1,
        precision=None,
        engine="local",
        base_url=config.base_url if needs_url else None,
    )
    suite = open_suite(config, origin)
    roles = (*suite.playing_roles, *suite.grading_roles)
    return await audit_suite(suite, assemble(suite.config, roles, {}).helpers, listener)
