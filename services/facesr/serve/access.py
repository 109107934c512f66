"""Who is calling."""

from hmac import compare_digest

from facesr.core.errors import AccessError

LOCAL = "local"
"""The owner of everything on a server that has no tokens."""


def owner_of(authorization: str | None, owners: dict[str, str]) -> str:
    """From an Authorization header's value, and the owners by token."""
    if not owners:
        return LOCAL
    scheme, _, given = (authorization or "").partition(" ")
    for token, owner in owners.items():
        if compare_digest(given.strip().encode(), token.encode()) and scheme.lower() == "bearer":
            return owner
    raise AccessError("the API token is missing or wrong; send 'Authorization: Bearer TOKEN'")
