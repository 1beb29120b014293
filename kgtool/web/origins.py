"""Letting the pages of named sites, such as a cataloguing client, use Annif's API."""

import re
from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from kgtool.errors import KgtoolError

_ORIGIN = re.compile(r"https?://(?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::\d+)?")
#: The gate refuses other sites by the first two. Without the third, such a page needs the token itself.
_DROPPED = (b"origin", b"sec-fetch-site", b"cookie")


def checked_origin(text: str) -> str:
    """As a browser spells it."""
    origin = text.lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        raise KgtoolError(f"{text!r} is no origin. Give one such as https://catalogue.example.org:8443.")
    return origin.removesuffix(":443" if origin.startswith("https") else ":80")


class AllowedOrigins:
    """Stands before the gate."""

    def __init__(self, app: ASGIApp, origins: Sequence[str]) -> None:
        self._app, self._origins = app, origins
        self._shared = CORSMiddleware(self._as_a_program, origins, ["GET", "POST"], ["Authorization"])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api = scope["type"] == "http" and scope["path"].startswith("/v1/")
        is_allowed = is_api and Headers(scope=scope).get("origin") in self._origins
        await (self._shared if is_allowed else self._app)(scope, receive, send)

    async def _as_a_program(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [(name, value) for name, value in scope["headers"] if name not in _DROPPED]
        await self._app({**scope, "headers": headers}, receive, send)
