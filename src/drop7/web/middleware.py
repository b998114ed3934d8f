"""Reject requests with a foreign Host or Origin, and add security headers to responses."""

import re

from fastapi.responses import JSONResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# The name is checked to prevent DNS rebinding. Any port is allowed, so that a tunnel works.
_LOOPBACK_HOST_PATTERN = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # otherwise a browser would run stale scripts after an upgrade
}


class OriginCheckMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        error_response = _check_headers(Headers(scope=scope)) if scope["type"] == "http" else None
        await (error_response or self._app)(scope, receive, send_with_headers)


def _check_headers(headers: Headers) -> JSONResponse | None:
    """Return a 403 response unless Host is a loopback name and any Origin matches it."""
    host = headers.get("host", "").lower()
    if not _LOOPBACK_HOST_PATTERN.fullmatch(host):
        return make_error_response(403, f"Host must be 127.0.0.1 or localhost, got {host!r}")
    expected_origin = f"http://{host}"
    if (origin := headers.get("origin", expected_origin)) != expected_origin:
        return make_error_response(403, f"Origin must be {expected_origin}, got {origin!r}")
    return None


def make_error_response(status_code: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail}, status_code)
