"""Authenticates a caller by her API token."""

from hmac import compare_digest

from facesr.core.errors import AccessError

LOCAL = "local"
"""The owner of the token that the service makes when none is configured."""


def owner_of(authorization: str | None, owners: dict[str, str]) -> str:
    """Return the owner of the bearer token in an Authorization header. `owners` is keyed by token."""
    scheme, _, given = (authorization or "").partition(" ")
    for token, owner in owners.items():
        if compare_digest(given.strip().encode(), token.encode()) and scheme.lower() == "bearer":
            return owner
    raise AccessError("the API token is missing or wrong; send 'Authorization: Bearer TOKEN'")
