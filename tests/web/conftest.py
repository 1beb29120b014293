import random
import shutil
import threading
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx
import pytest

import kgtool
from kgtool.formats.records.record import Record
from kgtool.packaged import packaged_path
from kgtool.web.access_control import Token
from kgtool.web.server import create_server, listen, open_or_create
from kgtool.web.service import Service
from tests.server_fixtures import PATIENCE, QuietHandler, server_thread, wait_until

SECRET = "made-up-by-the-server"
SKY = "https://example.org/sky/"
WORDS = {
    "Comets": "icy tail nucleus coma perihelion",
    "Telescopes": "mirror lens aperture focal eyepiece",
    "Planets": "orbit rocky giant moons rings",
}


@contextmanager
def running(token=None, **options):
    """Without a `token`, the server has one of its own, which the client sends."""
    open_or_create(None)
    service = Service(None, query_timeout=PATIENCE, **options)
    with listen("127.0.0.1", 0, token) as listener:
        server = create_server(service, Token(token or SECRET, shared=bool(token)))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        wait_until(lambda: server.started or not thread.is_alive())
        assert server.started
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        # The server might close an idle connection just as it is used again.
        limits = httpx.Limits(max_keepalive_connections=0)
        try:
            with httpx.Client(base_url=address, timeout=PATIENCE, limits=limits, trust_env=False) as client:
                client.address, client.service = address, service
                client.printed = f"{address}/?token={SECRET}"
                client.headers.update({} if token else {"Authorization": f"Bearer {SECRET}"})
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def serve():
    """Starts a real server on the test's store, and gives a client of it."""
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(running(**options))


@pytest.fixture(scope="module")
def chromium():
    """Not for the session: Playwright keeps an event loop running in this thread, which others may need."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def browser_of(chromium):
    """Opens a page in a browser of its own.

    The test fails on a script's error, a breach of the content policy, or a request beyond loopback.
    """
    contexts, faults = [], []

    def opened(**options):
        contexts.append(chromium.new_context(**{"viewport": {"width": 1360, "height": 850}} | options))
        contexts[-1].set_default_timeout(PATIENCE * 1000)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: "127.0.0.1" in request.url or faults.append(request.url))
        page.on("response", lambda response: response.status == 500 and faults.append(response.url))
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(browser_of):
    return browser_of()


@pytest.fixture
def bystander():
    """Another server on loopback, which notes the path of each request that it gets."""
    requests = []

    class Noting(QuietHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", "0")
            self.end_headers()

        do_POST = do_GET

    with server_thread(Noting) as address:
        yield SimpleNamespace(address=address, requests=requests)


@pytest.fixture(scope="session")
def trained_store(tmp_path_factory):
    store, chance = tmp_path_factory.mktemp("catalogue") / "store", random.Random(0)
    kgtool.load(packaged_path("examples/sky.ttl"), name="sky", store=store)
    records = [
        Record(
            " ".join(chance.sample(words.split(), 3)),
            language="en",
            subjects=(SKY + name,),
            identifier=f"r{number}",
        )
        for number, (name, words) in enumerate(chance.choices(list(WORDS.items()), k=120))
    ]
    kgtool.subjects.train(records, vocab="sky", model="indexer", profile="fast", store=store)
    return store


@pytest.fixture
def catalogue(trained_store, store):
    """The store has `sky`, and a subject model `indexer` that was trained on made-up titles."""
    shutil.copytree(trained_store, store)
    return SimpleNamespace(
        new=[
            Record("An icy tail", "Its nucleus and coma.", identifier="a"),
            Record("Mirror and lens", identifier="b"),
        ]
    )
