"""Harvesting from a repository on loopback."""

import gzip
import subprocess
import sys
import threading
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import pytest

from kgtool import KgtoolError
from kgtool.formats.records.reader import RecordReader
from kgtool.subjects import Harvest, harvest
from tests.server_fixtures import PATIENCE, QuietHandler, server_thread


def page(titles, token=""):
    """A record without a title is a deleted one."""
    records = (
        f"<record><header><identifier>oai:x:{number}</identifier></header><metadata>"
        f'<dc xmlns="http://www.openarchives.org/OAI/2.0/oai_dc/"><e:title>{title}</e:title></dc>'
        "</metadata></record>"
        if title
        else f'<record><header status="deleted"><identifier>oai:x:{number}</identifier></header></record>'
        for number, title in titles.items()
    )
    return answer(f"<ListRecords>{''.join(records)}<resumptionToken>{token}</resumptionToken></ListRecords>")


def answer(content):
    return (
        '<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/" xmlns:e="http://purl.org/dc/elements/1.1/">'
        f"<responseDate>2020-05-06T07:08:09Z</responseDate>{content}</OAI-PMH>"
    )


FIRST, LAST = page({1: "Bees\x0c", 2: "Ships"}, "a&amp;b"), page({3: "Böen", 4: None})
START = {"verb": "ListRecords", "metadataPrefix": "oai_dc"}
ONWARD = {"verb": "ListRecords", "resumptionToken": "a&b"}


@pytest.fixture
def repository(tmp_path):
    """Gives its `answers` in turn: a text, a status, or a function to call in place of answering."""
    own = SimpleNamespace(answers=[], asked=[], file=tmp_path / "records.xml")

    class Handler(QuietHandler):
        def do_GET(self):
            own.asked.append(dict(parse_qsl(urlsplit(self.path).query)))
            if callable(reply := own.answers.pop(0)):
                reply()
                return
            self.send_response(reply if isinstance(reply, int) else 200)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(str(reply).encode())

    with server_thread(Handler) as own.address:
        own.harvest = lambda **options: harvest(own.address, own.file, **options)
        own.titles = lambda: [each.title for each in RecordReader([own.file])]
        yield own


def test_pages_are_followed_past_a_busy_server_and_later_brought_up_to_date(repository):
    repository.answers += [FIRST, 503, 503, LAST, page({1: None, 2: "Boats"})]
    assert repository.harvest() == Harvest(records=3, received=3, deleted=0)
    assert repository.titles() == ["Bees", "Ships", "Böen"]
    assert repository.harvest() == Harvest(records=2, received=1, deleted=1)
    assert repository.titles() == ["Boats", "Böen"]
    assert repository.asked == [START, ONWARD, ONWARD, ONWARD, START | {"from": "2020-05-06"}]
    repository.answers.append(answer('<error code="noRecordsMatch"/>'))
    assert repository.harvest() == Harvest(records=2, received=0, deleted=0)
    with pytest.raises(KgtoolError, match="Choose another"):
        repository.harvest(set_spec="theses")


def test_a_killed_harvest_goes_on_from_its_last_page(repository):
    reached, killed = threading.Event(), threading.Event()
    repository.answers += [FIRST, lambda: (reached.set(), killed.wait(PATIENCE)), LAST]
    command = ["-m", "kgtool", "subjects", "harvest", repository.address, "-o", repository.file]
    with subprocess.Popen([sys.executable, *command]) as process:
        while process.poll() is None and not reached.wait(0.05):
            pass
        process.kill()
    killed.set()
    assert not repository.file.exists()
    assert repository.harvest() == Harvest(records=3, received=1, deleted=0)
    assert repository.asked == [START, ONWARD, ONWARD]


def test_an_expired_token_starts_the_list_again(repository):
    repository.answers += [FIRST, answer('<error code="badResumptionToken"/>'), FIRST, LAST]
    assert repository.harvest().records == 3


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ([404], "404"),
        ([503] * 8, "503"),
        (["<html/>"], "not OAI-PMH"),
        ([FIRST, LAST[:-30]], "not well-formed"),
        ([FIRST, FIRST], "the same page"),
        ([answer('<error code="cannotDisseminateFormat"/>')], "cannotDisseminateFormat"),
    ],
)
def test_a_failure_is_named_and_leaves_the_file(repository, answers, cause):
    repository.answers += [LAST, *answers]
    repository.harvest()
    with pytest.raises(KgtoolError, match=cause):
        repository.harvest()
    assert repository.titles() == ["Böen"]


@pytest.mark.parametrize("name", ["records.xml", "records.xml.gz"])
def test_only_its_own_copy_is_replaced(repository, name):
    repository.file = repository.file.with_name(name)
    repository.answers += [LAST, FIRST, LAST]
    repository.harvest()
    repository.file.with_name(f".{name}.harvest").unlink()
    with pytest.raises(KgtoolError, match="not a copy that this harvest made"):
        repository.harvest(set_spec="theses")
    assert repository.harvest().records == 3
    repository.file.write_bytes(mine := gzip.compress(b"<mine/>") if name.endswith("gz") else b"<mine/>")
    with pytest.raises(KgtoolError, match="not a copy that this harvest made"):
        repository.harvest()
    assert repository.file.read_bytes() == mine


def test_a_mistyped_set_writes_nothing_and_can_be_corrected(repository):
    repository.answers += [answer('<error code="noRecordsMatch"/>'), LAST]
    with pytest.raises(KgtoolError, match="no such records"):
        repository.harvest(set_spec="thesis")
    assert not repository.file.exists()
    assert repository.harvest(set_spec="theses").records == 1
