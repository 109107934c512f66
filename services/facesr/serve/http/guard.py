"""Refuses other sites' requests and bodies that are too large."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facesr.serve.context import Context
from facesr.serve.settings import is_loopback

_UPLOADS = ("/v1/jobs", "/v1/restore")
_SMALL_BODY = 2**16
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self' data: blob:; "
        "style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'"
    ),
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def refusal(headers: Headers, has_tokens: bool) -> str | None:
    host = headers.get("host", "").lower()
    try:
        hostname, origin = urlsplit(f"//{host}").hostname, urlsplit(headers.get("origin", f"//{host}")).netloc
    except ValueError:
        return "the Host or Origin header is malformed"
    # A site can point its own name at 127.0.0.1, and is then of the same origin. It has no token, though.
    if not has_tokens and not is_loopback(hostname or ""):
        return "a server with no API tokens answers only to localhost"
    foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if origin.lower() != host or (foreign and headers.get("sec-fetch-dest") != "document"):
        return "requests from another origin's pages are refused"
    return None


class Guard:
    def __init__(self, app: ASGIApp, context: Context) -> None:
        self._app, self._metrics, self._has_tokens = app, context.metrics, bool(context.settings.owners)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
                self._metrics.requests.labels(f"{message['status'] // 100}xx").inc()
            await send(message)

        headers = Headers(scope=scope)
        why = refusal(headers, self._has_tokens)
        app = JSONResponse({"detail": why}, 403) if why else self._app
        await app(scope, receive if scope["path"] in _UPLOADS else _small(receive), marked)


def _small(receive: Receive) -> Receive:
    """FastAPI reads a JSON body whole, and before it asks for the token."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > _SMALL_BODY:
            raise HTTPException(413, f"this route takes a body of up to {_SMALL_BODY} bytes")
        return message

    return counted
