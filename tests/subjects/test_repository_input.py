"""What repositories hold: articles, long texts, Dublin Core, and authority files."""

import json

from click.testing import CliRunner

from kgtool.cli import main
from kgtool.formats.records.reader import RecordReader, holds_records
from kgtool.formats.sources import read_source
from kgtool.namespaces import SKOS
from kgtool.subjects import Record, open_model
from kgtool.subjects.analysis import MAX_CHARACTERS, cross_sections

ARTICLE = """<article><front><article-meta><title-group><article-title>Bees</article-title></title-group>
</article-meta></front><body><p>On honey.</p></body>
<back><ref-list><ref>Ships</ref></ref-list></back></article>"""
TEI = """<TEI><teiHeader><fileDesc><titleStmt><title>Ships</title></titleStmt></fileDesc></teiHeader>
<text><body><p>On keels.</p></body></text></TEI>"""
PDF = """%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 300]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 43>>stream
BT /F 12 Tf 20 150 Td (On hot magma.) Tj ET
endstream endobj trailer<</Root 1 0 R>>"""
OAI = """<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><ListRecords>
<record><header status="deleted"><identifier>oai:x:0</identifier></header></record>
<record><header><identifier>oai:x:1</identifier></header><metadata>
<o:dc xmlns:o="http://www.openarchives.org/OAI/2.0/oai_dc/" xmlns="http://purl.org/dc/elements/1.1/">
<title>Bees</title><description>On honey.</description><language>ger</language><creator>Doe</creator>
<type>info:eu-repo/semantics/doctoralThesis</type><subject>Wax; Hives</subject></o:dc></metadata></record>
</ListRecords></OAI-PMH>"""


def marc(kind, number, *fields):
    """Each field as `150$aOaks`."""
    parts = [f'<leader>00000n{kind}  a2200000n  4500</leader><controlfield tag="001">{number}</controlfield>']
    for tag, *subfields in (each.split("$") for each in fields):
        inner = "".join(f'<subfield code="{each[0]}">{each[1:]}</subfield>' for each in subfields)
        parts.append(f'<datafield tag="{tag}" ind1=" " ind2=" ">{inner}</datafield>')
    return f"<record>{''.join(parts)}</record>"


def test_a_folder_gives_its_articles_once_each(tmp_path):
    files = {"a.xml": ARTICLE, "a.pdf": PDF, "b.tei.xml": TEI, "c.pdf": PDF, "c.tsv": "<urn:x:magma>\tMagma"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert [(each.title, each.abstract, each.subjects) for each in RecordReader([tmp_path])] == [
        ("Bees", "On honey.", ()),
        ("Ships", "On keels.", ()),
        ("", "On hot magma.", ("urn:x:magma",)),
    ]


def test_dublin_core_is_read_without_its_deleted_records(tmp_path, caplog):
    (path := tmp_path / "oai.xml").write_text(OAI)
    assert holds_records([path])
    assert list(RecordReader([path])) == [
        Record("Bees", "On honey.", "de", "Thesis", ("Wax", "Hives"), "oai:x:1", "oai:x:1")
    ]
    assert "oai:x:0" in caplog.text and "creator" in caplog.text


def test_the_contents_note_follows_the_summary(tmp_path):
    (path := tmp_path / "a.xml").write_text(
        "<collection>" + marc("a", 1, "245$aBees", "505$tHives$rDoe$tWax", "520$aOn honey.") + "</collection>"
    )
    assert [each.abstract for each in RecordReader([path])] == ["On honey.\nHives\nWax"]


def test_cross_sections_lose_no_word():
    words = [f"word{number}" for number in range(20_000)]
    sections = cross_sections(Record(abstract=" ".join(words)))
    assert {word for each in sections for word in each.abstract.split()} == set(words)
    assert all(len(each.abstract) <= MAX_CHARACTERS for each in sections)


def test_a_long_text_is_read_to_its_end(library):
    long = Record("Report", "study guide " * 2000 + "magma eruption crater Lava " * 2000)
    records = [long, Record("honey hive"), long]
    results = open_model(library.model).model.suggest(records, limit=1)
    assert [each.suggestions[0].label for each in results] == ["Vulkanismus", "Imkerei", "Vulkanismus"]
    assert [each.record for each in results] == records


def test_a_text_comes_through_standard_input(library, tmp_path):
    command = ["subjects", "suggest", "-", "--model", library.model, "--store", tmp_path, "--format", "json"]
    answer = CliRunner().invoke(main, list(map(str, command)), input="honey, hive and swarm")
    assert json.loads(answer.stdout)["records"][0]["results"][0]["label"] == "Imkerei"


def test_any_authority_file_is_a_vocabulary(tmp_path):
    records = [
        marc("z", "1", "010$ash 00000001 ", "150$aOaks$xRoots", "450$aQuercus", "550$wg$aTrees"),
        marc("z", "x2", "040$bfin", "150$aTrees"),
    ]
    (path := tmp_path / "a.xml").write_text(f"<collection>{''.join(records)}</collection>")
    triples = list(read_source([path], base="urn:x:").triples)

    def stated(predicate):
        return {(each.subject.value, str(each.object)) for each in triples if each.predicate == predicate}

    oaks = "http://id.loc.gov/authorities/subjects/sh00000001"
    assert stated(SKOS.prefLabel) == {(oaks, '"Oaks--Roots"@en'), ("urn:x:x2", '"Trees"@fi')}
    assert stated(SKOS.altLabel) == {(oaks, '"Quercus"@en')}
    assert stated(SKOS.broader) == {(oaks, "<urn:x:x2>")}
