"""Command discovery, signal handling, error messages and exit status."""

import atexit
import errno
import gc
import os
import pkgutil
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from importlib import import_module
from types import FrameType, ModuleType
from typing import Annotated, Any, NoReturn
lazy from importlib.metadata import distributions

import typer

from drop7.cli import commands
from drop7.cli.output import redirect_user_output
from drop7.cli.resume import command_arguments
from drop7.display.text import escape_text
from drop7.errors import Drop7Error
lazy from drop7.jit import on_compile

EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130

_COMMANDS_LISTED_FIRST = ("compare", "run", "analyze", "play")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command in `arguments` (default: `sys.argv[1:]`), then exit."""
    argv = sys.argv[1:] if arguments is None else list(arguments)
    if arguments is None:  # entry point, so process-wide settings are safe to change
        # Importing Numba creates many long-lived objects; scanning them costs 0.2 s per command.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        for name in ("SIGTERM", "SIGHUP"):
            signal_number = getattr(signal, name, None)
            if (
                signal_number and signal.getsignal(signal_number) == signal.SIG_DFL
            ):  # not under nohup
                signal.signal(signal_number, _forward_to_sigint)
    app = _build_command_group(commands, argv)
    app.callback()(_handle_global_options)
    try:
        with command_arguments.set(argv):
            app(argv or ["--help"], prog_name="drop7")
    except Drop7Error as error:
        print(escape_text(f"drop7: {error}"), file=sys.stderr)
        sys.exit(EXIT_BAD_INPUT)
    except OSError as error:
        if isinstance(error.filename, str | os.PathLike):
            message = f"drop7: cannot use {error.filename}: {error.strerror}"
            print(escape_text(message), file=sys.stderr)
            sys.exit(EXIT_BAD_INPUT)
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        print(f"drop7: cannot write the results: {error.strerror}", file=sys.stderr)
        with suppress(OSError):
            sys.stdout.close()  # otherwise Python retries the flush at exit
        sys.exit(EXIT_BAD_INPUT)
    except SystemExit as exit_request:
        if exit_request.code == EXIT_INTERRUPTED and threading.active_count() > 1:
            _exit_without_joining()
        raise
    sys.exit(0)


def _forward_to_sigint(_: int, frame: FrameType | None) -> None:
    """Shut down as for SIGINT, which stores finished games and ends external processes."""
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)


def _show_version(requested: bool) -> None:
    if requested:
        distribution = next(iter(distributions(name="drop7")), None)
        print(f"drop7 {distribution.version if distribution else '(not installed)'}")
        raise typer.Exit


def _handle_global_options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Play, study and beat Drop7 (Hardcore mode).

    Try: drop7 compare fair:depth=3 fair:depth=2
    """


def _build_command_group(package: ModuleType, argv: Sequence[str]) -> typer.Typer:
    """Register the commands in `package`, or only the one that `argv[0]` names."""
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Rich would double the time of --help
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    modules = {
        entry.name.replace("_", "-"): entry
        for entry in pkgutil.iter_modules(package.__path__)
        if not entry.name.startswith("_")
    }
    names = [
        *(name for name in _COMMANDS_LISTED_FIRST if name in modules),
        *sorted(modules.keys() - _COMMANDS_LISTED_FIRST),
    ]
    for name in [argv[0]] if argv and argv[0] in modules else names:
        module = import_module(f"{package.__name__}.{modules[name].name}")
        if not modules[name].ispkg:
            settings = getattr(module, "CONTEXT_SETTINGS", None)
            app.command(name, context_settings=settings)(_wrap_command(module.run_command))
        elif (group := _build_command_group(module, argv[1:])).registered_commands:
            app.add_typer(group, name=name, help=module.__doc__)
    return app


def _wrap_command(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run_command(**options: Any) -> None:

        message = "Compiling for this processor, which takes a while but is needed only once."
        on_compile(lambda: print(message, file=sys.stderr, flush=True))
        with redirect_user_output():
            command(**options)
        sys.stdout.flush()  # inside Typer, which handles a broken pipe without a traceback

    return run_command


def _exit_without_joining() -> NoReturn:
    """Exit without joining threads: one that is compiling cannot be cancelled."""
    try:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(EXIT_INTERRUPTED)
