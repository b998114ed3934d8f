"""The policy `outside`: any program that speaks D7P.

It executes an arbitrary `command`, so network requests must never be able to select it.
"""

import hashlib
import shlex
import shutil
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from os.path import expanduser, isfile
from pathlib import Path
from textwrap import indent
from typing import Any

from drop7.errors import Drop7Error
from drop7.formats.d7p import format_position_command, parse_bestmove
from drop7.game import STANDARD_RULES, Position, Rules
from drop7.game.modes import HARDCORE
from drop7.parallel.cancellation import CancellationToken
from drop7.policies.base import Decision
from drop7.policies.external.process import EngineProcess
from drop7.policies.illegal_moves import IllegalMoveFallbackPolicy
from drop7.policies.parameters import Parameter

_MAX_TIMEOUT_SECONDS = 86_400


class ExternalPolicy(IllegalMoveFallbackPolicy):
    """Any program that speaks D7P, as in 'outside:command=python player.py'.

    Each thread has its own process. They are terminated by `close` or by garbage collection.
    """

    name = "outside"
    supported_modes = frozenset({HARDCORE})
    command = Parameter("", "the program and its arguments; quotes work, but there is no shell")
    seconds = Parameter(10.0, "the time limit for a move", 0.001, _MAX_TIMEOUT_SECONDS)
    startup = Parameter(
        60.0, "the time limit for starting, in seconds", 0.001, _MAX_TIMEOUT_SECONDS
    )
    version = Parameter("", "your name for this state of the program; lets stored games be reused")

    def __init__(self, rules: Rules = STANDARD_RULES, /, **settings: object) -> None:
        super().__init__(rules, **settings)
        self._argv = split_command(self.command)
        if not self._argv:
            raise Drop7Error("say which program to run, as in 'outside:command=python player.py'")
        self._idle_clients: list[_D7PClient] = []
        self._open_clients: set[_D7PClient] = set()
        weakref.finalize(self, _close_all_clients, self._idle_clients, self._open_clients)

    def get_identity(self) -> dict[str, Any]:
        if not self.version:
            return {"command": self._argv, "directory": str(Path.cwd())}
        paths = [shutil.which(argument) or argument for argument in self._argv[:1]] + self._argv[1:]
        files = [_hash_file(name) for name in paths if isfile(name)]  # noqa: PTH113
        return {"command": self._argv, "version": self.version, "files": files}

    def __reduce__(self) -> tuple[Any, ...]:
        """The program is not sent, so the receiver verifies its own copies of the named files."""
        executable, *arguments = self._argv
        is_local = "/" in executable and not Path(executable).is_absolute()
        names = [executable, *arguments] if is_local else arguments
        digests = {name: _hash_file(name) for name in names if isfile(name)}  # noqa: PTH113
        return _restore_verified, (digests, *super().__reduce__()[:2]), *super().__reduce__()[2:]

    def close(self) -> None:
        """Terminate the processes. A later decision starts a new one."""
        _close_all_clients(self._idle_clients, self._open_clients)

    def _compute_decision(
        self, position: Position, threads: int, cancellation: CancellationToken
    ) -> Decision:
        game_client = getattr(self._local, "game_client", None)
        with nullcontext(game_client) if game_client else self._acquire_client() as client:
            return self._decide_with_fallback(position, client.request_move(position, cancellation))

    @contextmanager
    def get_game_lock(self) -> Iterator[None]:
        with self._acquire_client() as client:
            if client.is_stateful:  # restart it, so that earlier games cannot affect this one
                client.close()
            self._local.game_client = client
            try:
                yield
            finally:
                self._local.game_client = None

    @contextmanager
    def _acquire_client(self) -> Iterator[_D7PClient]:
        try:
            client = self._idle_clients.pop()
        except IndexError:
            client = _D7PClient(self._argv, self.seconds, self.startup)
            self._open_clients.add(client)
        try:
            yield client
        except BaseException:
            client.close(graceful=False)
            self._open_clients.discard(client)
            _close_idle_clients(self._idle_clients)
            raise
        self._idle_clients.append(client)


def _restore_verified(
    digests: dict[str, str], create: Callable[..., ExternalPolicy], arguments: tuple[Any, ...]
) -> ExternalPolicy:
    for name, digest in digests.items():
        if _hash_file(name) != digest:
            raise Drop7Error(f"a worker's {name} is missing or differs from yours: copy it there")
    return create(*arguments)


def split_command(command: str) -> list[str]:
    try:
        return [expanduser(argument) for argument in shlex.split(command)]  # noqa: PTH111
    except ValueError as error:
        raise Drop7Error(f"cannot parse the command {command!r}: {error}") from None


class _D7PClient:
    """The D7P client of one process, which starts on the first request."""

    def __init__(self, command: list[str], move_timeout: float, startup_timeout: float) -> None:
        self.command = command
        self.move_timeout, self.startup_timeout = move_timeout, startup_timeout
        self.process: EngineProcess | None = None
        self.is_stateful = False

    def request_move(self, position: Position, cancellation: CancellationToken) -> int | None:
        try:
            process = self.process or self._start_process(cancellation)
            # Without `isready` between them, a duplicate answer could be read as the next one.
            request = f"{format_position_command(position)}\nisready\ngo\n"
            lines = process.send_command(request, self.move_timeout, cancellation)
            _read_until("readyok", lines)
            return parse_bestmove(_read_until("bestmove", lines)[-1])
        except Drop7Error as error:
            message = f"{shlex.join(self.command)} {error}\nThe position: {position.notation}"
            if self.process and (stderr_tail := self.process.stderr_tail):
                message += f"\nThe end of its standard error:\n{indent(stderr_tail, '  ')}"
            raise Drop7Error(message) from None

    def close(self, graceful: bool = True) -> None:
        if self.process:
            self.process.close("quit\n" if graceful else "")
            self.process = None

    def _start_process(self, cancellation: CancellationToken) -> EngineProcess:
        self.process = EngineProcess(self.command)
        try:
            lines = self.process.send_command("d7p\nisready\n", self.startup_timeout, cancellation)
            self.is_stateful = ["id", "public-information", "false"] in _read_until("d7pok", lines)
            _read_until("readyok", lines)
        except Drop7Error as error:
            raise Drop7Error(f"(asked for d7pok and readyok) {error}") from None
        return self.process


def _read_until(keyword: str, lines: Iterator[str]) -> list[list[str]]:
    """Return the tokens of each of `lines`, through the first that starts with `keyword`."""
    received_lines: list[list[str]] = []
    while not received_lines or received_lines[-1][0] != keyword:
        tokens = next(lines).split()
        if tokens[:2] == ["info", "error"]:
            raise Drop7Error(f"answered {' '.join(tokens)[:200]!r}")
        if tokens[:1] == ["bestmove"] and keyword != "bestmove":
            raise Drop7Error(f"answered {' '.join(tokens)[:80]!r} when {keyword} was expected")
        if tokens:
            received_lines.append(tokens)
    return received_lines


def _close_idle_clients(idle_clients: list[_D7PClient]) -> None:
    with suppress(IndexError):  # other threads take from the list too
        while True:
            idle_clients.pop().close()


def _close_all_clients(idle_clients: list[_D7PClient], open_clients: set[_D7PClient]) -> None:
    _close_idle_clients(idle_clients)
    for client in list(open_clients):
        if process := client.process:
            process.kill()


def _hash_file(name: str) -> str:
    try:
        with Path(name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return uuid.uuid4().hex
