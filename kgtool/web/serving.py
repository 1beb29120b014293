"""The `serve` verb."""

import logging
import os
import socket

import uvicorn

from kgtool.errors import KgtoolError
from kgtool.store.folder import StorePath
from kgtool.web.application import create_application
from kgtool.web.gate import is_loopback
from kgtool.web.service import Service

_SHORTEST_TOKEN = 16
_SHUTDOWN_SECONDS = 3

log = logging.getLogger(__name__)


def serve(
    *,
    port: int = 8000,
    host: str = "127.0.0.1",
    token: str | None = None,
    llm: str | None = None,
    query_timeout: float = 30,
    who: str | None = None,
    store: StorePath = None,
) -> None:
    """Serve a store's review pages, SPARQL endpoint and models until the process is interrupted.

    Any `host` but loopback needs a `token`, by default `$KGTOOL_TOKEN`. `llm` is the language model that
    classifies pairs. `who` is the reviewer where a request names none. Port 0 takes any free one.
    """
    token = token or os.environ.get("KGTOOL_TOKEN") or None
    service = Service(store, llm=llm, query_timeout=query_timeout, who=who)
    with listen(host, port, token) as listener:
        name = f"[{host}]" if ":" in host else host
        log.info(
            "Serving %s at http://%s:%s/ until Ctrl-C.", service.folder.path, name, listener.getsockname()[1]
        )
        create_server(service, token).run([listener])


def listen(host: str, port: int, token: str | None) -> socket.socket:
    if token is not None and len(token) < _SHORTEST_TOKEN:
        raise KgtoolError(f"The token is easy to guess. Give at least {_SHORTEST_TOKEN} random characters.")
    if token is None and not is_loopback(host):
        raise KgtoolError(
            f"At {host!r}, other machines could read and change the store. Set KGTOOL_TOKEN to a secret."
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise KgtoolError(
            f"Cannot listen at {host} on port {port}: {cause}. Choose another with --port."
        ) from None
    # asyncio does this only for sockets that it made. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def create_server(service: Service, token: str | None) -> uvicorn.Server:
    config = uvicorn.Config(
        create_application(service, token),
        log_level="warning",
        access_log=False,
        ws="none",
        server_header=False,
        # Without a token, the gate must see the client's true address.
        proxy_headers=token is not None,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)
