import threading
from typing import Annotated
lazy import webbrowser

from typer import Option

from drop7.cli import options
from drop7.cli.output import print_result
lazy from drop7.parallel.threads import resolve_thread_count
lazy from drop7.web.server import Server, warm_up

_PORT_HELP = "The port on 127.0.0.1; 0 is any free one. [default: the first free one from 7707]"


def run_command(
    port: Annotated[int | None, Option("--port", metavar="N", help=_PORT_HELP)] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    threads: options.Threads = None,
) -> None:
    """Play, watch, analyse and review in the browser."""

    server = Server(port, resolve_thread_count(threads))
    warm_up()
    print_result(f"Playing at {server.url} (Ctrl-C stops)")
    if not no_browser:  # opening one may not return until it is closed
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    server.run()
