"""Joining a Ray cluster, or starting one on this host."""

import contextlib
import logging
import os
from collections.abc import Iterator
from unittest.mock import patch

import ray

from manyturn.core.errors import RunStopped
from manyturn.core.text import shorten

_ON_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}


@contextlib.contextmanager
def joined(address: str | None) -> Iterator[None]:
    """Uses the cluster that this process is in, or joins the named one, or starts a local one."""
    if ray.is_initialized():
        yield
        return
    address = address or os.getenv("RAY_ADDRESS")
    try:
        with contextlib.nullcontext() if address else kept_to_this_host():
            ray.init(address or "local", log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise RunStopped(f"Cannot join the Ray cluster: {shorten(str(error), 300)}") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextlib.contextmanager
def kept_to_this_host() -> Iterator[None]:
    """Gives the nodes that start in this context a loopback address, and no API server.

    That server asks the clouds' metadata addresses where it is, even with usage statistics and the
    dashboard off, and Ray has no option to leave it out.
    """
    with (
        patch.dict(os.environ, _ON_LOOPBACK),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield
