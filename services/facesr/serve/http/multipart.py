"""Streams the files of a multipart upload to where they are kept, with none held whole in memory."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import IO, Any

from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from facesr.core.errors import InputError, LimitError, StalledError, UnavailableError
from facesr.serve.jobs.records import Upload
from facesr.serve.received import check_name
from facesr.serve.settings import ServiceSettings

Opener = Callable[[int, str], AbstractContextManager[IO[bytes]]]
"""Opens the destination of a file, given its position in the upload and its name."""

_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}, "minItems": 1}
_FORM = {"type": "object", "properties": {"files": _FILES}, "required": ["files"]}
OPENAPI_BODY: dict[str, Any] = {
    "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}
}
"""The OpenAPI description of an upload's body."""

_ADVICE = "send the files as multipart/form-data, as `curl -F files=@door.mp4` does"
_BLOCK = 2**20


class _Parts:
    """The parser's callbacks, which write each part to its file."""

    def __init__(self, open_file: Opener, max_files: int) -> None:
        self._max_files = max_files
        self._open_file, self._open = open_file, ExitStack()
        self._field = self._value = self._disposition = b""
        self.uploads: list[Upload] = []
        self.complete = False

    def on_header_field(self, data: bytes, start: int, end: int) -> None:
        self._field += data[start:end]

    def on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._value += data[start:end]

    def on_header_end(self) -> None:
        if self._field.lower() == b"content-disposition":
            self._disposition = self._value
        self._field = self._value = b""

    def on_headers_finished(self) -> None:
        given, self._disposition = parse_options_header(self._disposition)[1], b""
        if b"filename" not in given:
            raise InputError("every part must be a file; options go in the query string")
        if len(self.uploads) == self._max_files:
            raise LimitError(f"the limit is {self._max_files} files")
        name = check_name(given[b"filename"].decode(errors="backslashreplace"))
        self._file = self._open.enter_context(self._open_file(len(self.uploads), name))
        self.uploads.append(Upload(name=name, size=0))

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        self._file.write(data[start:end])
        self.uploads[-1].size += end - start

    def on_part_end(self) -> None:
        self._open.close()

    def on_end(self) -> None:
        self.complete = True

    def feed(self, parser: MultipartParser, data: bytes) -> None:
        try:
            parser.write(data)
        except FormParserError as error:
            raise InputError(f"the upload is malformed; {_ADVICE}") from error
        except OSError as error:
            raise UnavailableError(f"the upload cannot be stored: {error.strerror}") from error


async def receive_files(
    request: Request, open_file: Opener, max_bytes: int, limits: ServiceSettings
) -> list[Upload]:
    """Write the request's files, and return their names and sizes. End an upload that stalls or trickles."""
    kind, given = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" or not 0 < len(given.get(b"boundary", b"")) <= 200:
        raise InputError(_ADVICE)
    too_large = LimitError(f"the upload is past the limit of {max_bytes / 10**6:g} MB")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    parts, size, block = _Parts(open_file, limits.max_files), 0, bytearray()
    callbacks: Any = {name: getattr(parts, name) for name in dir(parts) if name.startswith("on_")}
    parser = MultipartParser(given[b"boundary"], callbacks)
    chunks, allowance_s = request.stream(), limits.idle_s
    try:
        while True:
            started_s = time.monotonic()
            async with asyncio.timeout(allowance_s):
                chunk = await anext(chunks)
            # Waiting for the client uses the allowance up, and each byte earns some of it back.
            earned_s = len(chunk) / (1000 * limits.min_upload_kb_per_s)
            allowance_s = min(allowance_s - (time.monotonic() - started_s) + earned_s, limits.idle_s)
            size += len(chunk)
            if size > max_bytes:
                raise too_large
            block += chunk
            if len(block) >= _BLOCK or not chunk:
                await asyncio.to_thread(parts.feed, parser, bytes(block))
                block.clear()
            if not chunk:
                break
    except TimeoutError, ClientDisconnect:
        raise StalledError("the upload stopped before its end, or was too slow") from None
    finally:
        await asyncio.to_thread(parts.on_part_end)
    if not parts.complete or not parts.uploads:
        raise InputError(f"the upload holds no complete file; {_ADVICE}")
    return parts.uploads
