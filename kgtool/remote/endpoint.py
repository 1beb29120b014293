"""Requests to a SPARQL endpoint, with a timeout, retries, and a login that goes to no other address."""

import os
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlencode, urlsplit

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from kgtool.errors import EndpointError
from kgtool.formats.parsed_source import Repairs
from kgtool.version import __version__

LOGIN_VARIABLE = "KGTOOL_ENDPOINT_LOGIN"
TOKEN_VARIABLE = "KGTOOL_ENDPOINT_TOKEN"
#: How long a server may be silent.
SECONDS = 300.0
GRAPH_FORMS = ("CONSTRUCT", "DESCRIBE")
_BUSY = {429, 502, 503, 504}
# Older servers know only the later names.
_JSON = "application/sparql-results+json, application/json, text/javascript, application/javascript"
_TURTLE = "text/turtle, application/turtle"


class Refusal(EndpointError):
    """The server itself said that a request failed, so it is no longer working on it."""


class _Busy(EndpointError):
    pass


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """urllib would drop the query, and pass the login on."""


class Endpoint:
    """`graphs` make up the default graph of every query; without them, the server chooses."""

    def __init__(self, address: str, graphs: Sequence[str] = (), timeout: float | None = None) -> None:
        try:
            parts = urlsplit(address)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if "@" in address.partition("//")[2].partition("/")[0]:
            raise EndpointError(
                f"Put the login in {LOGIN_VARIABLE}, as user:password, and not in the address."
            )
        if not usable or not address.isascii():
            raise EndpointError(f"{address!r} is not an address such as https://example.org/sparql.")
        self._address, self._graphs, self._timeout = address, graphs, timeout or SECONDS
        #: For messages and provenance. The rest of an address may hold a key.
        self.name = parts._replace(query="", fragment="").geturl()
        logins = urllib.request.HTTPPasswordMgrWithDefaultRealm()
        if login := os.environ.get(LOGIN_VARIABLE):
            user, _, password = login.partition(":")
            logins.add_password(None, address, user, password)
        self._logins = logins
        self._token, self._wants_token = os.environ.get(TOKEN_VARIABLE, "").strip(), False
        if not (self._token.isascii() and self._token.isprintable()):
            raise EndpointError(f"The token in {TOKEN_VARIABLE} has a character that no token has.")
        #: What had to be mended in the answers so far.
        self.repairs = Repairs()

    @contextmanager
    def query(self, text: str, form: str = "SELECT") -> Iterator[HTTPResponse]:
        """The answer as a stream: Turtle for the GRAPH_FORMS, else JSON."""
        retrying = Retrying(
            retry=retry_if_exception_type(_Busy),
            stop=stop_after_attempt(4),
            wait=wait_exponential(0.5, exp_base=4),
            reraise=True,
        )
        with self._explained(), retrying(self._send, text, form) as response:
            if response.status != 200 or response.headers.get("X-SQL-State") == "S1TAT":
                raise EndpointError(f"{self.name} ran out of time, and sent only part of the answer.")
            if response.headers.get_content_type() == "text/html":
                raise EndpointError(f"{self.name} sent a web page. Give the address of its SPARQL endpoint.")
            yield response
            if response.length:
                raise EndpointError(f"{self.name} broke off its answer.")

    def update(self, text: str) -> None:
        """Never repeated, since a request that seems to have failed may have been carried out."""
        with self._explained(), self._send(text, "INSERT") as response:
            response.read()

    def _send(self, text: str, form: str) -> HTTPResponse:
        fields = {"update" if form == "INSERT" else "query": text, "default-graph-uri": self._graphs}
        request = urllib.request.Request(
            self._address,
            urlencode(fields, doseq=True).encode(),
            {"Accept": _TURTLE if form in GRAPH_FORMS else _JSON, "User-Agent": f"kgtool/{__version__}"},
        )
        # urllib's handlers fail on a challenge of another scheme, such as Bearer.
        logins = [urllib.request.HTTPDigestAuthHandler, urllib.request.HTTPBasicAuthHandler]
        opener = urllib.request.build_opener(
            _NoRedirects, *(handler(self._logins) for handler in logins if not self._token)
        )
        # QLever wants it with an update and never asks. A query may go to anybody's public endpoint.
        if sends_token := bool(self._token) and (form == "INSERT" or self._wants_token):
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            response: HTTPResponse = opener.open(request, timeout=self._timeout)
        except HTTPError as error:
            if error.code in (401, 403) and self._token and not sends_token:
                self._wants_token = True
                return self._send(text, form)
            raise self._complaint(error) from None
        return response

    def _complaint(self, error: HTTPError) -> EndpointError:
        if error.code in (401, 403):
            return Refusal(
                f"{self.name} refused access ({error.code}). Put user:password in {LOGIN_VARIABLE}, "
                f"or an access token in {TOKEN_VARIABLE}."
            )
        if moved := error.headers.get("Location"):
            return Refusal(f"{self.name} has moved to {moved[:200]}. Use that address, if you trust it.")
        is_page = error.headers.get_content_type() == "text/html"
        # Virtuoso quotes the whole request after its reason.
        reason = "" if is_page else error.read(8000).decode(errors="replace").partition("\n\n")[0]
        reason = (reason.replace(self._token, "[token]") if self._token else reason)[:400]
        kind = _Busy if error.code in _BUSY else Refusal
        return kind(f"{self.name} answered {error.code}: {' '.join(reason.split()) or error.reason}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, TimeoutError):
                raise EndpointError(f"{self.name} did not answer in {self._timeout:g} seconds.") from None
            raise EndpointError(f"The request to {self.name} failed: {cause}") from None
