"""The token that a service makes when none is configured, and how a client on the same machine finds it.

The user's state folder holds the token, and a locked marker for each running service that uses it.
A client sends the token only to an address that such a marker names. That rules out another host,
another user's server on the same port, and the user's own tunnel to another machine.
"""

import ipaddress
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_state_path

from facesr.core.errors import SettingsError, UnavailableError

_TCP_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_TCP_LISTEN = "0A"


@dataclass(frozen=True)
class OwnService:
    address: str
    """The HOST:PORT to connect to. It is numeric, because `localhost` can stand for two listeners."""
    token: str = field(repr=False)


def socket_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def token_path() -> Path:
    return user_state_path("facesr") / "token"


def ensure_token() -> str:
    """Return the user's token. Make a new one if there is none, or if others could read the file."""
    from filelock import FileLock

    path = token_path()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.chmod(0o700)
        with FileLock(path.with_suffix(".lock"), mode=0o600):
            if token := _read_token():
                return token
            token = secrets.token_hex(24)
            path.unlink(missing_ok=True)
            path.touch(mode=0o600, exist_ok=False)
            path.write_text(f"{token}\n")
            return token
    except OSError as error:
        raise SettingsError(
            f"cannot keep an API token in {path} ({error.strerror}); set FACESR_TOKENS or --tokens-file"
        ) from None


@contextmanager
def announcing(host: str, port: int) -> Iterator[None]:
    """Tell the user's clients that the gRPC service at this loopback address takes the user's token."""
    from facesr.liveness import holding, is_abandoned

    folder = _services_folder()
    folder.mkdir(mode=0o700, exist_ok=True)
    for marker in filter(is_abandoned, folder.glob("[0-9]*")):
        marker.unlink(missing_ok=True)
    numeric = "127.0.0.1" if host == "localhost" else str(ipaddress.ip_address(host))
    with holding(folder / f"{port}.{secrets.token_hex(4)}.{numeric}"):
        yield


def own_service(server: str) -> OwnService | None:
    """Return the user's own running service, if that is what HOST:PORT names.

    Raise `UnavailableError` if the service is running but is not listening on its port now.
    """
    host, _, port = server.rpartition(":")
    if os.name != "posix" or not re.fullmatch(r"[0-9]+", port):
        return None
    for announced in _announced_hosts(int(port)):
        if host.strip("[]").lower() in (announced, "localhost") and (token := _read_token()):
            # Anybody can take the port while the service starts, or while its gateway is replaced.
            if not _listeners_are_ours(int(port)):
                raise UnavailableError(f"{server}: your service is starting, or another user has its port")
            return OwnService(socket_address(announced, int(port)), token)
    return None


def _services_folder() -> Path:
    return token_path().parent / "services"


def _read_token() -> str | None:
    """Return the stored token, unless it is malformed or is not private to this user."""
    with suppress(OSError), token_path().open(errors="replace") as file:
        status, token = os.fstat(file.fileno()), file.read().strip()
        if status.st_uid == os.geteuid() and not status.st_mode & 0o077:
            return token if re.fullmatch(r"[\w-]{16,}", token, re.ASCII) else None
    return None


def _announced_hosts(port: int) -> list[str]:
    from facesr.liveness import is_abandoned

    markers = _services_folder().glob(f"{port}.*.*")
    return [marker.name.split(".", 2)[2] for marker in markers if not is_abandoned(marker)]


def _listeners_are_ours(port: int) -> bool:
    """Return True if this user, and no other, listens on the port, or if the system does not tell."""
    sockets: list[list[str]] = []
    for table in _TCP_TABLES:
        with suppress(OSError):
            sockets += [line.split() for line in table.read_text().splitlines()[1:]]
    users = {int(row[7]) for row in sockets if row[3] == _TCP_LISTEN and row[1].endswith(f":{port:04X}")}
    return users == {os.geteuid()} or not sockets
