"""Keeps the passwords in URLs out of all that a command prints, usage errors and tracebacks included.

Arguments are redacted before they are parsed. Only an argument that takes cameras gets the real URL back, so
no other code can print it.
"""

from typing import Any

import typer
from typer.core import TyperGroup

from facesr.video.camera_url import redact

_ORIGINALS = f"{__name__}.originals"
_SERVER_COMMANDS = ("serve", "node")
"""These read no footage, and their options may be URLs with credentials of their own."""


class RedactingGroup(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if args and args[0] in _SERVER_COMMANDS:
            return super().parse_args(ctx, args)
        originals: dict[str, str] = ctx.meta.setdefault(_ORIGINALS, {})
        redacted = []
        for previous, argument in zip(["", *args], args, strict=False):
            option, equals, value = (
                argument.partition("=") if argument.startswith("--") else ("", "", argument)
            )
            # A new folder does not exist yet, and a name such as `08:15@door` must not be changed.
            is_new_name = "--out" in (previous, option) and ":/" not in value
            shown = value if is_new_name else redact(value)
            if shown != value:
                # Two cameras may differ only in what is hidden.
                while shown in args or originals.setdefault(shown, value) != value:
                    shown += "*"
            redacted.append(f"{option}{equals}{shown}")
        return super().parse_args(ctx, redacted)


def with_passwords(context: typer.Context, inputs: list[str] | None) -> list[str]:
    """Return the inputs as they were typed. This is the callback of an argument that takes cameras."""
    originals = context.meta.get(_ORIGINALS, {})
    return [originals.get(given, given) for given in inputs or []]
