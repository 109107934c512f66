"""Opens RTSP cameras, and keeps their passwords out of every message."""

import random
import time
from urllib.parse import quote, unquote

import av
from av.container import InputContainer

from facesr.core.errors import InputError, UnreachableError

TIMEOUT_S = 10.0


def is_camera(location: str) -> bool:
    return location.lower().startswith(("rtsp://", "rtsps://"))


def back_off_s(failures: int) -> float:
    """Before the next try at a camera or a server."""
    return random.uniform(0.5, 1) * min(0.25 * 2 ** min(failures, 8), 4)


def _split(url: str) -> tuple[str, str, str]:
    """Scheme, credentials and the rest. A password may hold any character, so the last @ ends it."""
    scheme, _, rest = url.partition("://")
    credentials, _, address = rest.rpartition("@")
    return scheme.lower(), credentials, address


def camera_name(url: str) -> str:
    """The scheme, host and path, cut short where some makers put a password in the path or query."""
    scheme, _, address = _split(url)
    host, slash, path = address.partition("/")
    path, _, query = path.partition("?")
    channel = "&".join(part for part in query.split("&") if part.lower().startswith(("channel=", "subtype=")))
    path = path.partition("=")[0]
    return f"{scheme}://{host}{slash}{path}{'?' if channel else ''}{channel}"


def open_camera(url: str) -> InputContainer:
    scheme, credentials, address = _split(url)
    if credentials:
        address = f"{quote(unquote(credentials), safe=':')}@{address}"
    started = time.monotonic()
    try:
        options = {"rtsp_transport": "tcp", "allowed_media_types": "video"}
        return av.open(f"{scheme}://{address}", "r", options=options, timeout=TIMEOUT_S)
    except av.FFmpegError as error:
        # FFmpeg reports a timeout as whichever step it cut short.
        waited = time.monotonic() - started >= TIMEOUT_S
        cause = f"it sent nothing for {TIMEOUT_S:g} s" if waited else str(error.strerror)
        refused = isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError)
    # Raised out here, because PyAV's own error holds the URL with its password.
    raise (InputError if refused else UnreachableError)(
        f"{camera_name(url)}: the camera cannot be opened: {cause}"
    )
