"""Real triple stores on loopback."""

import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

ROW_CAP = 100
VIRTUOSO_SETTINGS = """
[Database]
DatabaseFile = virtuoso.db
ErrorLogFile = virtuoso.log
TransactionFile = virtuoso.trx
xa_persistent_file = virtuoso.pxa
[Parameters]
ServerPort = 127.0.0.1:{sql_port}
DisableUnixSocket = 1
NumberOfBuffers = 20000
[HTTPServer]
ServerPort = 127.0.0.1:{port}
ServerThreads = 4
[SPARQL]
ResultSetMaxRows = {cap}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        return placeholder.getsockname()[1]


@contextmanager
def running(command, address, folder):
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            while True:
                assert server.poll() is None, f"{command[0]} stopped before it was ready"
                with suppress(httpx.TransportError):
                    if httpx.get(address, params={"query": "ASK {}"}, trust_env=False).is_success:
                        break
                time.sleep(0.1)
            yield
        finally:
            server.kill()


@pytest.fixture(scope="session")
def oxigraph(tmp_path_factory):
    """The address of `oxigraph serve`, which cuts no answer and asks for no password."""
    host = f"127.0.0.1:{free_port()}"
    command = [Path(sys.executable).with_name("oxigraph"), "serve", "--bind", host]
    with running(command, f"http://{host}/sparql", tmp_path_factory.mktemp("oxigraph")):
        yield f"http://{host}/sparql"


@pytest.fixture(scope="session")
def virtuoso_server(tmp_path_factory):
    if not shutil.which("virtuoso-t"):
        pytest.skip("virtuoso-t is not on PATH")
    folder, port = tmp_path_factory.mktemp("virtuoso"), free_port()
    (folder / "virtuoso.ini").write_text(
        VIRTUOSO_SETTINGS.format(port=port, sql_port=free_port(), cap=ROW_CAP)
    )
    with running(["virtuoso-t", "+foreground"], f"http://127.0.0.1:{port}/sparql", folder):
        yield f"http://127.0.0.1:{port}/sparql-auth"


@pytest.fixture
def virtuoso(virtuoso_server, monkeypatch):
    """The address of a Virtuoso that cuts answers at ROW_CAP rows, with a new database's own login."""
    monkeypatch.setenv("KGTOOL_ENDPOINT_LOGIN", "dba:dba")
    return virtuoso_server


@pytest.fixture(params=["oxigraph", "virtuoso"])
def endpoint(request):
    return request.getfixturevalue(request.param)
