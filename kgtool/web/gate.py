"""What every request must pass, and the headers that every answer carries."""

import base64
import ipaddress
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kgtool.web.peers import is_own_account
from kgtool.web.problems import problem

BODY_BYTES = 2**23

_TOO_LARGE = f"The request is over the limit of {BODY_BYTES // 2**20} MiB."
_POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
]
#: A link on another site may open a page, but not start work here or a download.
_NOT_BY_LINK = ("/sparql", "/export/", "/parts/", "/api/", "/v1/")


class Gate:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        refusal = self._refusal(scope, Headers(scope=scope))
        await (problem(*refusal) if refusal else self._app)(scope, receive_within_limit, send_with_headers)

    def _refusal(self, scope: Scope, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "").lower()
        # Another site can point its own name at this machine. With a token, that gains it nothing.
        if self._token is None and not _names_loopback(host):
            return 403, "This server answers only to localhost and loopback addresses."
        if self._token is None and not (scope["client"] and is_own_account(scope["client"], scope["server"])):
            return (
                403,
                "This server answers only to the account that started it. To share it, set KGTOOL_TOKEN.",
            )
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return 403, "Pages of other sites may not use this server."
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            is_link = scope["method"] == "GET" and headers.get("sec-fetch-dest") == "document"
            if not is_link or scope["path"].startswith(_NOT_BY_LINK):
                return 403, "Pages of other sites may not use this server."
        if self._token is not None:
            user, secret = _credentials(headers.get("authorization", ""))
            if not secrets.compare_digest(secret, self._token.encode()):
                return 401, "Give the server's token, as a bearer token or as the password."
            scope.setdefault("state", {})["user"] = user
        if int(headers.get("content-length", 0)) > BODY_BYTES:
            return 413, _TOO_LARGE
        return None


def is_loopback(name: str) -> bool:
    with suppress(ValueError):
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    return False


def _names_loopback(host: str) -> bool:
    with suppress(ValueError):
        return "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    return False


def _credentials(authorization: str) -> tuple[str, bytes]:
    scheme, _, value = authorization.partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            user, _, secret = base64.b64decode(value).partition(b":")
            return user.decode(errors="replace"), secret
    return "", value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
