"""Parses camera URLs as people type them, and redacts their passwords.

`urllib.parse` is no use here, because camera passwords are pasted in unescaped, and may hold `@`, `/`,
`?`, `#` and `%`. Some makers also put the password in the path or the query.
"""

import os
import re
from dataclasses import dataclass, field
from os import PathLike
from string import punctuation
from typing import Self
from urllib.parse import quote, unquote_to_bytes

from facesr.core.errors import InputError

_RTSP_SCHEME = re.compile(r"\s*(rtsps?):(/+)", re.IGNORECASE)
_ANY_SCHEME = re.compile(r"[^:@=?]*?(?:[a-z]{2}:[/\\]+|//+|rtsps?\s*[:;/][/\\]*)", re.IGNORECASE)
"""A scheme and its separator, with the usual slips: `rtsp:/`, `rtsp//`, `rtsp:\\\\` or a quote before it."""
_CREDENTIALS = re.compile(r"[^/?#:]*(?::.*)?", re.DOTALL)
"""A user name, and perhaps a password, which may hold any character."""
_BARE_CREDENTIALS = re.compile(r"(?!(?:\\\\\?\\)?[a-z]:[/\\])[^/:]*:.*@", re.IGNORECASE | re.DOTALL)
"""`user:password@` with no scheme before it. A Windows drive is no user name."""
_ADDRESS = re.compile(r"(?P<host>[\w.-]+|\[[\w:.%]+\])(?::(?P<port>[0-9]{1,5}))?(?P<path>[/?].*)?", re.DOTALL)
_SECRET_KEY = r"(?:pass|pwd|user|login|token|secret|auth)\w*="
_PARAMETERS = re.compile(rf"[^@]*?{_SECRET_KEY}|/[^@]*?\?[\w.-]+=", re.IGNORECASE)
"""The start of a path that has parameters. An `@` after it belongs to a value."""
_CHANNEL = re.compile(r"(?:channel|subtype)=\w*", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class _Address:
    """All of a URL that follows its scheme."""

    credentials: str
    host: str
    port: int | None
    path: str
    """The path with its query."""

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Split at the first `@` after which the rest reads as a host and a path, or return None."""
        starts = [0, *(match.end() for match in re.finditer("@", text))]
        for start in starts:
            credentials, address = text[: max(start - 1, 0)], _ADDRESS.fullmatch(text, start)
            if not address or not _CREDENTIALS.fullmatch(credentials):
                continue
            path, port = address["path"] or "", int(address["port"]) if address["port"] else None
            # With no colon before it, an `@` in the path cannot be the end of a password.
            has_password = ":" in text.rpartition("@")[0]
            if (port or 0) < 2**16 and ("@" not in path or _PARAMETERS.match(path) or not has_password):
                return cls(credentials, address["host"], port, path)
        return None

    @property
    def authority(self) -> str:
        return self.host if self.port is None else f"{self.host}:{self.port}"

    @property
    def public(self) -> str:
        """The host and the path, with no parameter but those that tell a recorder's channels apart."""
        path, _, query = self.path.partition("?")
        channel = "&".join(part for part in query.split("&") if _CHANNEL.fullmatch(part))
        path = re.split("=|%3[dD]", path)[0]
        return f"{self.authority}{path}?{channel}" if channel else f"{self.authority}{path}"


@dataclass(frozen=True)
class CameraUrl:
    """An RTSP URL. Neither `str` nor `repr` shows its password."""

    scheme: str
    _address: _Address = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raise `InputError`, without quoting the text, if it is not an RTSP URL."""
        scheme = _RTSP_SCHEME.match(text)
        address = scheme and _Address.parse(text[scheme.end() :].rstrip())
        if not scheme or not address:
            raise InputError("a camera's URL cannot be read; write it as rtsp://USER:PASSWORD@HOST:PORT/PATH")
        return cls(scheme[1].lower(), address)

    def __str__(self) -> str:
        return f"{self.scheme}://{self._address.public}"

    @property
    def uses_tls(self) -> bool:
        return self.scheme == "rtsps"

    @property
    def endpoint(self) -> tuple[str, int]:
        """The host and the TCP port."""
        return self._address.host.strip("[]"), self._address.port or (322 if self.uses_tls else 554)

    def spellings(self) -> list[str]:
        """Return the escaped URLs to give FFmpeg, password included, in the order in which to try them.

        There are two if the credentials hold something like `%41`, which may be an escaped `A` or three
        characters of the password. Only the camera can tell.
        """
        address = self._address
        typed, path = os.fsencode(address.credentials), quote(os.fsencode(address.path), safe=punctuation)
        # FFmpeg keeps only 127 bytes of credentials, so nothing is escaped that need not be.
        safe = punctuation.translate(str.maketrans("", "", "%/?#"))
        readings = dict.fromkeys(quote(it, safe=safe) for it in (unquote_to_bytes(typed), typed))
        return [f"{self.scheme}://{it}{'@' if it else ''}{address.authority}{path}" for it in readings]


def is_camera(location: str | PathLike[str]) -> bool:
    """Whether this is an RTSP URL. White space before it, or a missing slash, does not matter."""
    text = os.fspath(location)
    scheme = _RTSP_SCHEME.match(text)
    return scheme is not None and (len(scheme[2]) > 1 or not os.path.lexists(text))


def looks_like_url(location: str | PathLike[str]) -> bool:
    text = os.fspath(location)
    return bool(_ANY_SCHEME.match(text) or _BARE_CREDENTIALS.match(text))


def redact(location: str | PathLike[str]) -> str:
    """Return a file name as it is, or anything that looks like a URL without its password."""
    text = os.fspath(location)
    scheme = _ANY_SCHEME.match(text)
    prefix, rest = (scheme[0], text[scheme.end() :]) if scheme else ("", text)
    address = _Address.parse(rest.rstrip())
    # With no host, `rtsp://user:password` has no `@` to show that it holds a password.
    has_secret = (
        _BARE_CREDENTIALS.match(rest)
        or re.search(rf"{_SECRET_KEY}|\?[\w.-]+=", rest, re.IGNORECASE)
        or (":" in prefix and (re.search("[@=]|%3[dD]", rest) or (":" in rest and not address)))
    )
    if not has_secret or os.path.lexists(text):
        return text
    if not address:
        return f"{prefix}***"
    return f"{prefix}{'***@' if address.credentials else ''}{address.public}"
