"""The `serve` verb."""

import ipaddress
import logging
import os
import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress

import uvicorn

from kgtool.errors import KgtoolError
from kgtool.graphs.inputs import one_or_more
from kgtool.store.folder import StoreFolder, StorePath
from kgtool.web.access_control import Token
from kgtool.web.application import create_application
from kgtool.web.service import Service

_SHORTEST_TOKEN = 16
_SHUTDOWN_SECONDS = 3

log = logging.getLogger(__name__)


def serve(
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    token: str | None = None,
    allow_origin: str | Sequence[str] = (),
    llm: str | None = None,
    query_timeout: float = 30,
    who: str | None = None,
    store: StorePath = None,
) -> None:
    """Serve a store's pages, SPARQL endpoint and models until the process is interrupted.

    Every request needs the `token`, by default `$KGTOOL_TOKEN`. Without one, only a loopback `host` is
    allowed, and a new token is logged as part of the address. `llm` is the large model that jobs may ask.
    `who` is the reviewer where a request names none. Port 0 takes any free one.
    Pages of the sites in `allow_origin` may use Annif's API, with the token.
    """
    given = token or os.environ.get("KGTOOL_TOKEN") or None
    secret = given or secrets.token_hex(24)
    with listen(host, port, given) as listener:
        open_or_create(store)
        service = Service(
            store, llm=llm, query_timeout=query_timeout, who=who, origins=one_or_more(allow_origin)
        )
        name = f"[{host}]" if ":" in host else host
        address = f"http://{name}:{listener.getsockname()[1]}/{'' if given else f'?token={secret}'}"
        # Without this line nobody gets in, so it shows even where logging was never set up.
        level = logging.INFO if given else logging.WARNING
        log.log(level, "Serving %s at %s until Ctrl-C.", service.folder.path, address)
        create_server(service, Token(secret, shared=bool(given))).run([listener])


def listen(host: str, port: int, token: str | None) -> socket.socket:
    if token is not None and len(token) < _SHORTEST_TOKEN:
        raise KgtoolError(f"The token is easy to guess. Give at least {_SHORTEST_TOKEN} random characters.")
    if token is None and not _is_loopback(host):
        raise KgtoolError(
            f"At {host!r}, other machines could read and change the store. Set KGTOOL_TOKEN to a secret."
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror or error).partition(" (while")[0].rstrip(".")
        raise KgtoolError(
            f"Cannot listen at {host} on port {port}: {cause}. Choose another with --port."
        ) from None
    # asyncio does this only for sockets that it made. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _is_loopback(name: str) -> bool:
    with suppress(ValueError):
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    return False


def open_or_create(store: StorePath) -> None:
    folder = StoreFolder(store)
    if not folder.path.exists() or (folder.path.is_dir() and not any(folder.path.iterdir())):
        with folder.write():
            log.info("There was no store at %s, so this one is new and empty.", folder.path)


def create_server(service: Service, token: Token) -> uvicorn.Server:
    config = uvicorn.Config(
        create_application(service, token),
        log_level="warning",
        access_log=False,
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)
