"""Asking a repository for one page of its records, by OAI-PMH 2.0."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx
from lxml import etree
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from kgtool.errors import KgtoolError

_ATTEMPTS, _LONGEST_WAIT = 8, 3600
_MAX_PAGE_BYTES = 2**28
_PASSING = (429, 500, 502, 503, 504)
# Text that was pasted from a PDF brings these into many repositories, and XML forbids them.
_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")

log = logging.getLogger(__name__)


class ExpiredToken(KgtoolError):
    """The repository no longer knows the place in its list."""


class _Unavailable(KgtoolError):
    def __init__(self, cause: str, retry_after: str = "") -> None:
        super().__init__(cause)
        self.retry_after = retry_after


@dataclass(frozen=True)
class Page:
    #: Each `record` element by its id, or None for one that was deleted.
    records: dict[str, bytes | None]
    #: Empty on the last page.
    token: str
    #: The repository's own, as yyyy-mm-dd.
    day: str


def list_records(client: httpx.Client, address: httpx.URL, arguments: Mapping[str, str]) -> Page:
    url = address.copy_merge_params({"verb": "ListRecords", **arguments})
    retrying = Retrying(
        retry=retry_if_exception_type(_Unavailable),
        stop=stop_after_attempt(_ATTEMPTS),
        wait=_pause,
        before_sleep=_announce,
        reraise=True,
    )
    return _page(retrying(_fetched, client, url))


def _fetched(client: httpx.Client, url: httpx.URL) -> bytes:
    try:
        with client.stream("GET", url) as response:
            cause = f"The repository answered {response.status_code} {response.reason_phrase}."
            if response.status_code in _PASSING:
                raise _Unavailable(cause, response.headers.get("retry-after", ""))
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _MAX_PAGE_BYTES:
                    raise KgtoolError("An answer of the repository is over the limit of 256 MiB.")
    except (httpx.ConnectError, httpx.UnsupportedProtocol, httpx.TooManyRedirects) as error:
        raise KgtoolError(f"The repository cannot be reached: {error}.") from error
    except httpx.HTTPError as error:
        raise _Unavailable(f"The repository's answer broke off: {error}.") from error
    # Some send the protocol's own errors with a status of 400 or 422.
    if response.is_error and b"<OAI-PMH" not in body:
        raise KgtoolError(cause)
    return bytes(body)


def _pause(state: RetryCallState) -> float:
    stated = getattr(state.outcome and state.outcome.exception(), "retry_after", "").strip()
    seconds = float(stated if stated.isdecimal() else 2**state.attempt_number)
    with suppress(ValueError, TypeError):
        seconds = (parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds()
    return min(max(seconds, 0), _LONGEST_WAIT)


def _announce(state: RetryCallState) -> None:
    log.info("%s Asking again in %.0f s.", state.outcome and state.outcome.exception(), state.upcoming_sleep)


def _page(body: bytes) -> Page:
    parser = etree.XMLParser(resolve_entities="internal", no_network=True)
    try:
        root = etree.fromstring(_NOT_IN_XML.sub(b" ", body).lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise KgtoolError(f"The answer is not OAI-PMH, or its XML is not well-formed: {error.msg}.") from None
    errors = {each.get("code"): (each.text or "").strip() for each in root.iterfind("{*}error")}
    for code in errors.keys() - {"noRecordsMatch"}:
        kind = ExpiredToken if code == "badResumptionToken" else KgtoolError
        raise kind(f"The repository refused with {code}: {errors[code][:200]!r}.")
    if not errors and root.find("{*}ListRecords") is None:
        raise KgtoolError("The answer is not OAI-PMH. Give the repository's base address, such as …/oai.")
    records = {}
    for record in root.iterfind("{*}ListRecords/{*}record"):
        if not (identifier := (record.findtext("{*}header/{*}identifier") or "").strip()):
            raise KgtoolError("The repository sent a record without an identifier.")
        is_deleted = record.find("{*}header").get("status") == "deleted"
        records[identifier] = (
            None if is_deleted else etree.tostring(record, encoding="utf-8", with_tail=False)
        )
    token, stamp = (
        root.findtext(path) or "" for path in ("{*}ListRecords/{*}resumptionToken", "{*}responseDate")
    )
    return Page(records, token.strip(), stamp.strip()[:10])
