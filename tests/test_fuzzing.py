"""Damaged input is read, or refused with a message. For more, set KGTOOL_FUZZ_ROUNDS and KGTOOL_FUZZ_SEED."""

import io
import json
import os
import random
import re
import zipfile
from contextlib import suppress
from dataclasses import replace

import pymarc
import pytest

from kgtool.checks.waivers import read_baseline, read_waivers
from kgtool.errors import KgtoolError
from kgtool.formats.documents.nif import corpus_triples
from kgtool.formats.documents.reader import DocumentReader
from kgtool.formats.ieee import IEEE
from kgtool.formats.records import marc_writer
from kgtool.formats.records.marc_amendments import Amendment, Heading, new_fields, retraction
from kgtool.formats.records.marc_headings import heading_field
from kgtool.formats.records.marc_records import MarcRecord
from kgtool.formats.records.reader import read_marc
from kgtool.formats.records.results import read_annif_results
from kgtool.formats.sources import read_source
from kgtool.formats.table_writer import write_table
from kgtool.graphs.documents import open_documents
from kgtool.graphs.records import open_records
from kgtool.mentions.llm.prompts import aligned
from kgtool.mentions.tagger import Sentence
from kgtool.namespaces import RDF, RDFS, SKOS
from kgtool.relations.classify import open_pairs
from kgtool.relations.generation import parse_reply
from kgtool.store.folder import StoreFolder
from kgtool.subjects.llm.fusion import terms_of
from tests.sample_files import GND_FORMS, JATS, MARC, TEI, pdf

ROUNDS = int(os.environ.get("KGTOOL_FUZZ_ROUNDS", 60))
SEED = int(os.environ.get("KGTOOL_FUZZ_SEED", 1))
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
    {"sheet.xlsx": None},
    {"accents.txt": "Système métrique\n  Mémoire à tores\nCrème brûlée\n"},
    {"unicode.tsv": "term\tparent\r\nGerät\tOptik\r\n".encode("utf-16")},
    {"mended.ttl": '@prefix : <urn:x:> .\n<urn:a b> :p "x"@en-GB , [ :q (1 2.5) ] , <c> , "y"^^:t .\n'},
    {
        "mended.jsonld": '{"@context": {"p": "urn:p"}, "@id": "a b", '
        '"p": [{"@value": "x", "@language": "en"}]}'
    },
    {
        "mended.rdf": f'<r:RDF xmlns:r="{RDF.iri}"><r:Bag r:about="a b">'
        '<r:li xml:lang="en">x</r:li></r:Bag></r:RDF>'
    },
    {
        "ieee.ttl": f"@prefix : <{IEEE}> .\n:a <{RDFS.iri}label> 'A', 'a' ;\n<{SKOS.iri}altLabel> :b, :a ;\n"
        f"<{SKOS.iri}broader> :c .\n:b <{RDFS.iri}label> 'B' ;\n<{SKOS.iri}prefLabel> :a .\n"
    },
    *({name: text} for name, text in GND_FORMS.items()),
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
    {
        "c.txt": SENTENCE,
        "c.ann": "T1\tApplication_Usage 8 12\tSPSS\nN1\tReference T1 IRI:urn:x:spss\n",
        "Linking/artifacts.json": '[{"paper_id": "a/c", "mention": "SPSS", '
        '"sentence": "We", "beg": 0, "link": "x"}]',
    },
    {"a.data.txt": SENTENCE, "a.labels.txt": "O O B-Application_Usage B-Version O\n"},
    {
        "b.data.txt": SENTENCE,
        "b.info.txt": "O O B-Application_Usage B-Version O\n",
        "b.labels.txt": "Version_of\t3\t2\n",
    },
]
ARTICLES = [
    {"paper.txt": f"doi: 10.1234/a\n\n{SENTENCE}\nReferences\nA book.\n"},
    {"jats.xml": JATS.format(doi="")},
    {"tei.xml": TEI},
    {"paper.pdf": pdf((700, "We used R."))},
]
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


def read_as_pairs(path):
    return open_pairs(path, StoreFolder())


def read_as_records(path):
    with open_records(path, StoreFolder()) as opened:
        return list(opened.records)


def read_as_corpus(path):
    with open_documents(path, StoreFolder()) as documents:
        return [list(corpus_triples(each)) for each in documents]


def change_subjects(path):
    """As `subjects export --marc` does, which leaves a damaged record as it is."""
    heading = Heading("urn:x:1", "Käfer", "kgtool", "20240101", 0.5, "urn:x:2")
    forms = {heading.iri: heading_field(heading.iri, heading.label)}
    amendments = [
        replace(retraction(each, ["gnd:1-1", "gnd:2-2"]), added=new_fields(each, [heading], forms, None))
        if isinstance(each, MarcRecord)
        else Amendment()
        for each in read_marc(path)
    ]
    amend = marc_writer.amend_xml if path.suffix == ".xml" else marc_writer.amend_binary
    amend(path, iter(amendments), output := io.BytesIO())
    return output.getvalue()


def read_as_reply(path):
    reply = path.read_bytes().decode(errors="replace")
    # It is for its caller to name and skip such a reply.
    with suppress(ValueError):
        aligned(reply, Sentence.of(SENTENCE, (0, len(SENTENCE))), attributes=False)
    return parse_reply(reply, "Stars", "Giants"), terms_of(reply)


def written(folder, name, content):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    if isinstance(content, dict):
        first, *_ = (written(folder, *file) for file in content.items())
        content = "".join(f"{triple} .\n" for triple in read_as_source(first))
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


def damage(path, whole, chance):
    if path.name != "sheet.xlsx":
        path.write_bytes(content := damaged(whole, chance))
        return content
    # Within the zip file, whose checksums would otherwise catch nearly everything.
    with zipfile.ZipFile(io.BytesIO(whole)) as parts, zipfile.ZipFile(path, "w") as copy:
        content = damaged(parts.read("xl/worksheets/sheet1.xml"), chance)
        for name in parts.namelist():
            copy.writestr(name, content if name.endswith("sheet1.xml") else parts.read(name))
    return content


def as_rdf(name):
    """The triples of one of the sources."""
    return [{f"{name}.nt": next(files for files in SOURCES if name in files)}]


READERS = {
    read_as_source: SOURCES,
    read_as_article: ARTICLES,
    read_as_results: RESULTS,
    read_as_pairs: as_rdf("pairs.csv"),
    read_as_records: as_rdf("records.csv"),
    read_as_corpus: as_rdf("a.ann"),
    change_subjects: [{"added-to.xml": MARC}, {"added-to.mrc": None}],
    read_as_reply: [{"reply": '{"mentions": [{"text": "SPSS", "type": "PlugIn", "intention": "Usage"}]}'}],
    read_baseline: [{"baseline.json": '{"baseline": {"hierarchy-cycle": ["urn:a", "urn:b"]}}'}],
    lambda path: read_waivers(path, ["orphan"]): [
        {"waivers.csv": "check,concept,reason\norphan,<urn:a>,New\n"}
    ],
}
CASES = [pytest.param(read, files, id=[*files][-1]) for read, sets in READERS.items() for files in sets]


@pytest.mark.parametrize(("read", "files"), CASES)
def test_a_damaged_file_never_ends_in_a_traceback(read, files, tmp_path):
    paths = [written(tmp_path, name, content) for name, content in files.items()]
    assert read(paths[0])
    whole, chance, faults = paths[-1].read_bytes(), random.Random(SEED), {}
    # Each PDF takes a process.
    for _ in range(ROUNDS // 20 if paths[-1].suffix == ".pdf" else ROUNDS):
        content = damage(paths[-1], whole, chance)
        try:
            with suppress(KgtoolError):
                read(paths[0])
        except Exception as error:
            faults.setdefault(repr(error)[:60], (error, content[:400]))
    assert not faults, [*faults.values()]
