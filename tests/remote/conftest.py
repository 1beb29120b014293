"""Real triple stores on loopback."""

import shutil

import pytest

from tests.server_fixtures import reserved_port, server_process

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


@pytest.fixture(scope="session")
def virtuoso_server(tmp_path_factory):
    if not shutil.which("virtuoso-t"):
        pytest.skip("virtuoso-t is not on PATH")
    folder, port = tmp_path_factory.mktemp("virtuoso"), reserved_port()
    (folder / "virtuoso.ini").write_text(
        VIRTUOSO_SETTINGS.format(port=port, sql_port=reserved_port(), cap=ROW_CAP)
    )
    with server_process(
        ["virtuoso-t", "+foreground"], f"http://127.0.0.1:{port}/sparql?query=ASK%7B%7D", folder
    ):
        yield f"http://127.0.0.1:{port}/sparql-auth"


@pytest.fixture
def virtuoso(virtuoso_server, monkeypatch):
    """The address of a Virtuoso that cuts answers at ROW_CAP rows, with a new database's own login."""
    monkeypatch.setenv("KGTOOL_ENDPOINT_LOGIN", "dba:dba")
    return virtuoso_server


@pytest.fixture(params=["oxigraph", "virtuoso"])
def endpoint(request):
    return request.getfixturevalue(request.param)
