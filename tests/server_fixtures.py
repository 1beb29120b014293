"""Servers on loopback, and waiting for what another thread or process does."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import wait
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

#: Seconds that only a hang takes, however slow and busy the machine is.
PATIENCE = 300


def wait_until(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.01)
    return value


def reserved_port():
    """Left in TIME_WAIT, so that for a minute it goes only to a server that asks for it by number."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()),
    ):
        listener.accept()[0].close()
        return listener.getsockname()[1]


@contextmanager
def server_process(command, ready_at, folder=None):
    """Runs a program for as long as the block lasts, which begins once the address `ready_at` answers."""

    def is_ready():
        assert server.poll() is None, f"{command[0]} stopped before it was ready"
        with suppress(httpx.TransportError):
            return client.get(ready_at).is_success

    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, **quiet) as server:
        try:
            with httpx.Client(trust_env=False) as client:
                wait_until(is_ready)
            yield
        finally:
            server.kill()


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def server_thread(handler):
    """Yields the address of a server in this process."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def silent_server():
    """It takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield SimpleNamespace(
            address=f"http://127.0.0.1:{listener.getsockname()[1]}",
            was_called=lambda: bool(wait([listener], 0)),
        )


@pytest.fixture(scope="session")
def oxigraph(tmp_path_factory):
    """The address of `oxigraph serve`, which cuts no answer and asks for no password."""
    host = f"127.0.0.1:{reserved_port()}"
    command = [Path(sys.executable).with_name("oxigraph"), "serve", "--bind", host]
    with server_process(
        command, f"http://{host}/sparql?query=ASK%7B%7D", tmp_path_factory.mktemp("oxigraph")
    ):
        yield f"http://{host}/sparql"
