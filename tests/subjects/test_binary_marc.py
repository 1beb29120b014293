import pymarc
import pytest

from kgtool import InputError
from kgtool.formats.records.reader import RecordReader

TITLE = "Bücher für Łódź"
MARC8 = b"B\xe8ucher f\xe8ur \xa1\xe2od\xe2z"


def marc(title=None, coding=b"a"):
    record = pymarc.Record(to_unicode=False, leader="00000nam  2200000 c 4500")
    record.add_field(pymarc.RawField("001", data=b"b1"))
    for tag, text in (("245", title or TITLE.encode()), ("520", b"On books.")):
        record.add_field(pymarc.RawField(tag, pymarc.Indicators(" ", " "), [pymarc.Subfield("a", text)]))
    data = record.as_marc()
    return data[:9] + coding + data[10:]


SAVED = {
    "UTF-8": marc(),
    "MARC-8": marc(MARC8, b" "),
    "UTF-8 under a leader that says MARC-8": marc(coding=b" "),
    "MARC-8 with references": marc(b"B&#x00FC;cher f\xe8ur &#x0141;\xe2od&#x017A;", b" "),
    "a wrong length in the leader": b"09999" + marc()[5:],
    "a byte-order mark": b"\xef\xbb\xbf" + marc(),
    "a line end": marc() + b"\r\n",
    "the end mark of DOS, and blocks filled up": marc() + b"\x1a" + bytes(100),
    "no end mark": marc()[:-1],
}


@pytest.mark.parametrize("name", ["books.mrc", "books.dat", "books.txt", "books.xml"])
@pytest.mark.parametrize("form", SAVED)
def test_a_record_reads_the_same_however_it_was_saved(tmp_path, form, name):
    (tmp_path / name).write_bytes(SAVED[form])
    [record] = RecordReader([tmp_path / name])
    assert (record.identifier, record.title, record.abstract) == ("b1", TITLE, "On books.")


DOUBTFUL = {
    "not in UTF-8": marc(MARC8),
    "not in MARC-8 or UTF-8": marc("Bücher".encode("latin-1"), b" "),
    "not where its directory says": marc("Bücher".encode("latin-1")).decode("latin-1").encode(),
    "MarcEdit": b"=LDR  00000nam a2200000 c 4500\n=245  10$aBees\n",
}


@pytest.mark.parametrize("cause", DOUBTFUL)
def test_a_record_that_would_be_garbled_is_named(tmp_path, cause):
    (tmp_path / "books.mrc").write_bytes(DOUBTFUL[cause])
    with pytest.raises(InputError, match=cause):
        list(RecordReader([tmp_path / "books.mrc"]))


def test_marcxml_may_be_named_like_binary_marc(tmp_path):
    (tmp_path / "books.mrc").write_bytes(pymarc.record_to_xml(pymarc.Record(marc())))
    assert [each.title for each in RecordReader([tmp_path / "books.mrc"])] == [TITLE]
