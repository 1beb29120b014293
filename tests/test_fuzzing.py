"""Damaged files are read, or refused with a message. Set KGTOOL_FUZZ_ROUNDS for a longer run."""

import json
import os
import random
import re
from contextlib import suppress

import pymarc
import pytest

from kgtool.errors import KgtoolError
from kgtool.formats.documents.reading import DocumentReader
from kgtool.formats.records.results import read_annif_results
from kgtool.formats.sources import read_source
from kgtool.formats.table_writer import write_table
from tests.formats.test_gnd import FORMS as GND
from tests.mentions.test_readers import JATS, TEI, pdf
from tests.subjects.test_marc import XML as MARC

ROUNDS = int(os.environ.get("KGTOOL_FUZZ_ROUNDS", 60))
AWKWARD = [
    *(
        b"",
        b" ",
        b"\t",
        b"\n",
        b"\r",
        b"\0",
        b'"',
        b";",
        b",",
        b"|",
        b"\\",
        b"<",
        b">",
        b"&",
        b"-1",
        b"1e999",
    ),
    *(
        b"9" * 5000,
        b"null",
        b"true",
        b"[]",
        b"{}",
        b"[[1]]",
        b'""',
        b"\\ud800",
        b"\xff",
        b"\xc2\xb2",
        b"\x1e",
    ),
    *(b"http://", b"http://[", b"gnd:", b"@", b"=A1", "\u2028😀\u0301".encode()),
]
RECORD = {
    "document_id": "r1",
    "text": "Bees",
    "metadata": {"language": "en"},
    "subjects": [{"uri": "gnd:1-9"}],
}
TIBKAT = {"@id": "urn:x:1", "@type": "bibo:Book", "title": ["Bees"], "dcterms:subject": [{"@id": "gnd:1-9"}]}
SENTENCE = "We used SPSS 22 .\n"

#: In each set of files, the last is damaged and the first is given to the reader.
SOURCES = [
    {"pairs.csv": "subject,object,relation\nStars,Giants,broader\nSun,Sol,same-as\n"},
    {"terms.csv": 'id,term,parent,synonyms,label@de\n1,Optics,,"Light; Rays",Optik\n2,Lasers,1,,Laser\n'},
    {"levels.tsv": "Level 1\tLevel 2\nOptics\tLasers\n\tLenses\n"},
    {"thesaurus.csv": "subject,predicate,object\nOptics,NT,Lasers\nLight,USE,Optics\nLasers,SN,A note\n"},
    {"annif.tsv": "<http://example.org/1>\tOptics\t5.1\n<http://example.org/2>\tLasers\n"},
    {"outline.txt": "Optics\n  Lasers\n    Masers\n  Lenses\n"},
    {"book.xlsx": None},
    *({name: text} for name, text in GND.items()),
    {"records.jsonl": json.dumps(RECORD) + "\n"},
    {"tibkat.jsonld": json.dumps({"@graph": [TIBKAT]})},
    {"records.csv": "id,title,abstract,subjects,language\nr1,Bees,On honey,gnd:1-9; gnd:2-X,ger\n"},
    {"corpus.tsv": "Bees and honey\t<http://example.org/1> <http://example.org/2>\n"},
    {"books.xml": MARC},
    {"books.mrc": None},
    {
        "a.txt": SENTENCE,
        "a.ann": "T1\tApplication_Usage 8 12\tSPSS\nT2\tVersion 13 15\t22\nR1\tVersion_of Arg1:T2 Arg2:T1\n",
    },
    {"a.data.txt": SENTENCE, "a.labels.txt": "O O B-Application_Usage B-Version O\n"},
    {
        "b.data.txt": SENTENCE,
        "b.info.txt": "O O B-Application_Usage B-Version O\n",
        "b.labels.txt": "Version_of\t3\t2\n",
    },
]
ARTICLES = [{"jats.xml": JATS.format(doi="")}, {"tei.xml": TEI}, {"paper.pdf": pdf((700, "We used R."))}]
RESULTS = [
    {"annif.jsonl": json.dumps(RECORD | {"results": [{"uri": "gnd:1-9", "label": "x", "score": 0.5}]})}
]


def read_as_source(path):
    return list(read_source([path]).triples)


def read_as_article(path):
    with DocumentReader([path]) as reader:
        return list(reader)


def read_as_results(path):
    return list(read_annif_results(path))


def written(folder, name, content):
    path = folder / name
    if name.endswith(".xlsx"):
        write_table(path, ["term", "parent"], [("Optics", ""), ("Lasers", "Optics")])
    elif name.endswith(".mrc"):
        records = pymarc.parse_xml_to_array(str(written(folder, "marc.xml", MARC)))
        path.write_bytes(b"".join(record.as_marc() for record in records))
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def damaged(content, chance):
    for _ in range(chance.choice([1, 1, 2, 4])):
        pattern = chance.choice(
            [rb'"[^"]*"', rb"\w+", rb"(?s).", rb".*\n", rb"\[[^]]*\]|\{[^}]*\}", rb"(?s).{1,30}\Z"]
        )
        if pieces := list(re.finditer(pattern, content)):
            start, end = chance.choice(pieces).span()
            new = chance.choice([chance.choice(AWKWARD), chance.choice(pieces)[0], 2 * content[start:end]])
            content = content[:start] + new + content[end:]
    return content


CASES = [
    pytest.param(read, files, id=[*files][-1])
    for read, sets in {read_as_source: SOURCES, read_as_article: ARTICLES, read_as_results: RESULTS}.items()
    for files in sets
]


@pytest.mark.parametrize(("read", "files"), CASES)
def test_a_damaged_file_never_ends_in_a_traceback(read, files, tmp_path):
    paths = [written(tmp_path, name, content) for name, content in files.items()]
    assert read(paths[0])
    whole, chance, faults = paths[-1].read_bytes(), random.Random(1), {}
    for _ in range(ROUNDS):
        paths[-1].write_bytes(content := damaged(whole, chance))
        try:
            with suppress(KgtoolError):
                read(paths[0])
        except Exception as error:
            faults.setdefault(repr(error)[:60], (error, content[:400]))
    assert not faults, [*faults.values()]
