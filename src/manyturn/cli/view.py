"""`manyturn view`"""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from manyturn.cli.console import say


def view(
    paths: Annotated[
        list[Path],
        Argument(metavar="DIR", help="Runs, a folder of runs, or made cases to review."),
    ],
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs the token that is printed.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help="By default the first free from 7575."),
    ] = None,
    browser: Annotated[bool, Option(help="Open a browser, when run in a terminal.")] = True,
) -> None:
    """Read a run's conversations and charts in a browser, and label them."""
    import asyncio
    import os
    import webbrowser

    from manyturn.viewer.app import serving

    # With no display, Python would start a text browser in this very terminal.
    has_display = sys.platform != "linux" or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY")))

    async def serve() -> None:
        say("Reading…")
        async with serving(paths, host, port) as address:
            print(address, flush=True)
            say("Ctrl-C stops the viewer.")
            if browser and has_display and sys.stdout.isatty():
                webbrowser.open(address)
            await asyncio.Event().wait()

    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(serve())
