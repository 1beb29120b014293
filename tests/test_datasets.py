import pytest

import kgtool
from tests.server_fixtures import QuietHandler, server_thread

BODY = b"subject,object,relation\na,b,other\n"


class Mirror(QuietHandler):
    def do_GET(self):
        self.send_response(404 if self.path.startswith("/absent/") else 200)
        self.send_header("Content-Length", str(len(BODY)))
        self.end_headers()
        self.wfile.write(BODY[:10] if self.path.startswith("/cut/") else BODY)


@pytest.fixture(scope="module")
def mirror():
    with server_thread(Mirror) as address:
        yield address


def test_fetch_downloads_what_is_absent_and_keeps_the_rest(cli, mirror, tmp_path):
    (tmp_path / "MeSH-Rel-4K-Val.csv").write_text("edited")
    printed = cli("datasets", "fetch", "mesh-rel-4k", "--into", tmp_path, "--mirror", mirror).stdout
    assert len(printed.splitlines()) == 3
    assert [path.read_bytes() for path in sorted(tmp_path.iterdir())] == [BODY, BODY, b"edited"]


@pytest.mark.parametrize("fault", ["absent", "cut"])
def test_a_failed_download_leaves_no_file(mirror, tmp_path, fault):
    with pytest.raises(kgtool.KgtoolError, match="Could not download"):
        kgtool.datasets.fetch("ieee-rel-1k", into=tmp_path, mirror=f"{mirror}/{fault}")
    assert list(tmp_path.iterdir()) == []
