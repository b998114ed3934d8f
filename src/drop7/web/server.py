"""The listening socket, on the loopback interface only, and the uvicorn lifecycle."""

import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import uvicorn

from drop7.errors import Drop7Error, check_int_range
from drop7.game import Position
from drop7.web import games, policies
from drop7.web.app import create_app
from drop7.web.schemas import MoveRequest
from drop7.web.search_executor import SearchExecutor

HOST = "127.0.0.1"
# Browser storage is per origin, so the ports are always tried in the same order.
DEFAULT_PORTS = range(7707, 7727)


class Server(uvicorn.Server):
    """Binds its port on construction, so that a browser can open `url` before `run` is called."""

    def __init__(self, port: int | None = None, thread_count: int = 1) -> None:
        self._socket = _create_listener(port)
        self._executor = SearchExecutor()
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}/"
        app = create_app(self._executor, thread_count)
        super().__init__(
            uvicorn.Config(
                app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=1
            )
        )

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        with self._socket:
            super().run([self._socket])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._executor.close()
        super().handle_exit(sig, frame)

    @contextmanager
    def in_background(self) -> Iterator[str]:
        """Serve on a background thread for the duration of a `with` block, and yield the URL."""
        thread = threading.Thread(target=self.run, daemon=True)
        thread.start()
        try:
            yield self.url
        finally:
            self._executor.close()
            self.should_exit = True
            thread.join()


def warm_up() -> None:
    """Load the kernels that a move needs, and start loading the champion in the background."""
    game = games.create_game(1)
    games.play_move(MoveRequest(file=game.file, column=0))
    Position.parse(str(game.position))
    champion = policies.get_policy("champion")
    threading.Thread(target=lambda: champion.warm_up(games=False), daemon=True).start()


def _create_listener(port: int | None) -> socket.socket:
    """Listen on `port`. If it is None, use the first free default port, or an ephemeral one."""
    ports = [*DEFAULT_PORTS, 0] if port is None else [check_int_range("port", port, 0, 65_535)]
    for candidate in ports:
        try:
            listener = socket.create_server((HOST, candidate))
        except OSError as error:
            reason = "it is already in use" if error.errno == errno.EADDRINUSE else error.strerror
            continue
        # Connections inherit this. Nagle's algorithm would delay each response body by 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return listener
    raise Drop7Error(f"cannot use port {port}: {reason}. Omit --port to get a free one.")
