"""Defines `memlab console`."""

import gc
import threading
from contextlib import suppress

import click

from memlab.cli.terminal import say
from memlab.i18n import tr
from memlab.lab import Lab
from memlab.runtime.policy import Runtime


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="Default: any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def console(port: int | None, no_browser: bool) -> None:
    """Open a local page that shows what memlab holds and what it did. It runs until Ctrl+C."""
    import webbrowser

    from memlab.console.server import Console

    with Lab(runtime=Runtime.CONSOLE) as lab, suppress(KeyboardInterrupt):
        served = Console(lab, port or 0)
        say(tr("The console is at {url}", url=served.url))
        say(tr("Whoever has this address on this machine can use it. Ctrl+C ends it."))
        if not no_browser:  # some browsers are waited for until they close
            threading.Thread(target=webbrowser.open, args=[served.invitation()], daemon=True).start()
        gc.freeze()  # or a long list has the collector go through all that was imported
        served.run()
