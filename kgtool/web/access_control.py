"""What every request must pass, and the headers that every answer carries."""

import base64
import hashlib
import hmac
import secrets
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kgtool.web.problems import problem
from kgtool.web.templating import render_alone
from kgtool.web.uploads import UPLOAD_BYTES

BODY_BYTES = 2**23

_POLICY = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]
#: OpenRefine's pages are on another port. They read the answers, and show previews in frames.
_LOOKUP_HEADERS = [
    (b"content-security-policy", b"default-src 'none'"),
    (b"access-control-allow-origin", b"*"),
    *_HEADERS[-2:],
]
#: A link on another site may open a page, but not start work here or a download.
_NOT_BY_LINK = ("/sparql", "/export/", "/parts/", "/api/", "/v1/")
_TAKING_FILES = ("/api/jobs/", "/export/")
#: What the page that asks for the token is made of.
_PUBLIC = ("/static/frame.css", "/static/mark.svg")


@dataclass(frozen=True)
class Token:
    secret: str
    #: Whether somebody chose it, to give to others. Their browsers then ask for it, and for a name.
    shared: bool = False

    @property
    def cookie(self) -> str:
        """Not the secret itself, since a browser sends its cookies to every port of a host."""
        return hashlib.sha256(self.secret.encode()).hexdigest()

    def lookup_key(self, vocabulary: str) -> str:
        """Lets another program's pages look up one vocabulary's concepts, and nothing else."""
        return hmac.new(self.secret.encode(), vocabulary.encode(), "sha256").hexdigest()[:32]


class Gate:
    def __init__(self, app: ASGIApp, token: Token) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        limit = UPLOAD_BYTES if scope["path"].startswith(_TAKING_FILES) else BODY_BYTES
        received = 0
        # Going back must not bring up a page as it was before a decision.
        caching = (b"cache-control", b"no-cache" if scope["path"].startswith("/static/") else b"no-store")

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, _too_large(limit))
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                added = _LOOKUP_HEADERS if is_lookup else _HEADERS
                message["headers"] = [*message.get("headers", ()), *added, caching]
            await send(message)

        is_lookup = self._is_lookup(Request(scope))
        instead = None if is_lookup else self._answer_instead(Request(scope), limit)
        await (instead or self._app)(scope, receive_within_limit, send_with_headers)

    def _is_lookup(self, request: Request) -> bool:
        """Whether it reconciles with a key in its address. A cookie never lets another site in."""
        _, api, vocabulary, key, *_ = f"{request.scope['path']}///".split("/")
        if api != "reconcile":
            return False
        request.state.lookup_key = self._token.lookup_key(vocabulary)
        given = key or request.query_params.get("token", "")
        right = (request.state.lookup_key, self._token.secret)
        return any(secrets.compare_digest(given.encode(), each.encode()) for each in right)

    def _answer_instead(self, request: Request, limit: int) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        # Over plain HTTP to another machine, a browser does not say what it fetches for.
        guessed = "document" if "upgrade-insecure-requests" in headers else ""
        is_page = request.method == "GET" and headers.get("sec-fetch-dest", guessed) == "document"
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if (origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")) or (
            foreign and (not is_page or path.startswith(_NOT_BY_LINK))
        ):
            return problem(403, "Pages of other sites may not use this server.")

        user, secret = _credentials(headers.get("authorization", ""))
        in_address = request.query_params.get("token", "").strip()
        cookie = f"kgtool-{(request.scope['server'] or ('', 0))[1]}"
        by_address = secrets.compare_digest(in_address.encode(), self._token.secret.encode())
        if secrets.compare_digest(secret, self._token.secret.encode()):
            request.state.user = user
        elif not (
            by_address
            or secrets.compare_digest(request.cookies.get(cookie, "").encode(), self._token.cookie.encode())
            or path in _PUBLIC
        ):
            return self._locked(request, is_page, wrong=bool(secret or in_address))
        if by_address and is_page:
            query = request.url.remove_query_params("token").query
            onward = RedirectResponse(f"/{quote(path.lstrip('/'))}{'?' * bool(query)}{query}", 303)
            onward.set_cookie(cookie, self._token.cookie, httponly=True, secure=request.url.scheme == "https")
            return onward
        return problem(413, _too_large(limit)) if int(headers.get("content-length", 0)) > limit else None

    def _locked(self, request: Request, is_page: bool, *, wrong: bool) -> Response:
        detail = "Give the server's token: KGTOOL_TOKEN, or the end of the address that kgtool serve printed."
        answer = render_alone("locked.html", status=401, wrong=wrong) if is_page else problem(401, detail)
        in_browser = is_page or "sec-fetch-dest" in request.headers
        if not in_browser or (self._token.shared and "token" not in request.query_params):
            answer.headers["WWW-Authenticate"] = 'Basic realm="kgtool", charset="UTF-8"'
        return answer


def _too_large(limit: int) -> str:
    return f"The request is over the limit of {limit // 2**20:,} MiB."


def _credentials(authorization: str) -> tuple[str, bytes]:
    scheme, _, value = authorization.partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            user, _, secret = base64.b64decode(value).partition(b":")
            return user.decode(errors="replace"), secret
    return "", value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
