"""Middleware that refuses cross-origin requests and oversized bodies, and sets security headers."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facesr.serve.context import Context
from facesr.serve.settings import is_loopback

_UPLOADS = ("/v1/jobs", "/v1/restore")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data: blob:; "
        "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'"
    ),
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def refusal(headers: Headers, localhost_only: bool) -> str | None:
    """Return reason a request with these headers is refused, if it is."""
    host = headers.get("host", "").lower()
    try:
        hostname, origin = urlsplit(f"//{host}").hostname, urlsplit(headers.get("origin", f"//{host}")).netloc
    except ValueError:
        return "the Host or Origin header is malformed"
    # By DNS rebinding, a site can point its own name at 127.0.0.1 and read the routes that need no token.
    if localhost_only and not is_loopback(hostname or ""):
        return "a server with no configured API tokens answers only to localhost"
    foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if origin.lower() != host or (foreign and headers.get("sec-fetch-dest") != "document"):
        return "requests from another origin's pages are refused"
    return None


class Guard:
    def __init__(self, app: ASGIApp, context: Context, *, max_body_bytes: int = 2**16) -> None:
        """`max_body_bytes` is the largest body for any route but the two that take uploads."""
        self._app, self._metrics, self._max_body_bytes = app, context.metrics, max_body_bytes
        self._localhost_only = bool(context.settings.local_token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
                self._metrics.requests.labels(f"{message['status'] // 100}xx").inc()
            await send(message)

        headers = Headers(scope=scope)
        reason = refusal(headers, self._localhost_only)
        app = JSONResponse({"detail": reason}, 403) if reason else self._app
        await app(
            scope,
            receive if scope["path"] in _UPLOADS else _limited(receive, self._max_body_bytes),
            send_with_headers,
        )


def _limited(receive: Receive, max_bytes: int) -> Receive:
    """Limit the body's size, because FastAPI reads a JSON body whole before it checks the token."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > max_bytes:
            raise HTTPException(413, f"this route takes a body of up to {max_bytes} bytes")
        return message

    return counted
