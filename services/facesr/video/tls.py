"""Decides which certificates FFmpeg trusts for `rtsps://`, and explains why it refused one."""

import os
import re
import socket
import ssl
import sys
from pathlib import Path
from typing import Any

from facesr.core.errors import SettingsError

_LINUX_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)
"""Where Debian, Red Hat, SUSE and Alpine keep the system's trust store."""
_PEM_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", re.DOTALL)


class TrustStore:
    """The certificates in `ca_file` alone, or the system's if there is no such file."""

    def __init__(self, ca_file: Path | None) -> None:
        self._ca_file = ca_file or _system_bundle()
        self._pinned = _read_certificates(ca_file) if ca_file else set()

    @property
    def ffmpeg_options(self) -> dict[str, str]:
        return {"tls_verify": "1"} | ({"ca_file": str(self._ca_file)} if self._ca_file else {})

    def check(self, host: str, port: int, timeout_s: float) -> str:
        """Shake hands with a camera, and return the name for which its certificate is accepted.

        FFmpeg reports every TLS failure as an I/O error, so this finds out the cause. It sends nothing but
        the handshake, and raises `ssl.SSLCertVerificationError` or another `OSError`.

        A camera's factory certificate seldom has the name under which the camera is reached. If `ca_file`
        holds that very certificate, it identifies the camera by itself, and its own name is returned.
        """
        if self._pinned:
            der, fields = self._handshake(host, port, timeout_s, check_hostname=False)
            if der in self._pinned:
                return _first_name(fields) or host
        self._handshake(host, port, timeout_s, check_hostname=True)
        return host

    def _handshake(
        self, host: str, port: int, timeout_s: float, *, check_hostname: bool
    ) -> tuple[bytes | None, dict[str, Any]]:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = check_hostname
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self._ca_file:
            context.load_verify_locations(self._ca_file)
        else:
            context.load_default_certs()
        with (
            socket.create_connection((host, port), timeout_s) as tcp,
            context.wrap_socket(tcp, server_hostname=host) as tls,
        ):
            return tls.getpeercert(binary_form=True), tls.getpeercert() or {}


def _system_bundle() -> Path | None:
    """Find the system's trust store, or return None where FFmpeg asks the operating system itself.

    The GnuTLS in PyAV's Linux wheels looks only in the place where its build machine had the store.
    """
    candidates = [os.environ.get("SSL_CERT_FILE", ""), *(_LINUX_BUNDLES if sys.platform == "linux" else ())]
    return next((path for path in map(Path, candidates) if path.is_file()), None)


def _read_certificates(ca_file: Path) -> set[bytes]:
    """Return each certificate of a PEM file in DER form."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(ca_file)
        return set(map(ssl.PEM_cert_to_DER_cert, _PEM_CERTIFICATE.findall(ca_file.read_text("latin-1"))))
    except ssl.SSLError:
        raise SettingsError(f"{ca_file}: it holds no certificate in PEM form") from None
    except OSError as error:
        raise SettingsError(f"{ca_file}: {error.strerror}") from error


def _first_name(fields: dict[str, Any]) -> str | None:
    """Return a certificate's first alternative name, or else its common name."""
    names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for part in fields.get("subject", ()) for kind, name in part if kind == "commonName"]
    return next(iter(names), None)
