import gzip
import json
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kgtool
from kgtool.formats.documents.reader import DocumentReader
from kgtool.formats.documents.results import write_results
from kgtool.formats.documents.sentences import LONGEST_SENTENCE, split_sentences
from kgtool.graphs.documents import open_documents
from kgtool.store.folder import StoreFolder
from tests.sample_files import JATS, TEI, pdf


def read(*paths, **options):
    with DocumentReader(paths, **options) as reader:
        return list(reader), list(reader.skipped)


def one(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    [document], skipped = read(folder / name)
    assert not skipped
    return document


def sentences(document):
    return [document.text[start:end] for start, end in document.sentences]


def annotations(document):
    mentions = [("".join(each.text.split()), each.label) for each in document.mentions]
    return mentions, [(each.type, each.source, each.target) for each in document.relations]


def test_jats_keeps_captions_and_footnotes_apart_and_leaves_out_references(tmp_path):
    document = one(tmp_path, "a.nxml", JATS.format(doi=""))
    expected = ["On mice", "Short one.", "Methods", "We used SPSS [12] and R [3].", "A plot.", "A note."]
    assert sentences(document) == expected
    assert document.id == "https://www.ncbi.nlm.nih.gov/pmc/articles/PMC77"


def test_a_doi_goes_before_a_pmc_id(tmp_path):
    text = JATS.format(doi='<article-id pub-id-type="doi">10.1234/A&lt;b&gt;#c</article-id>')
    document = one(tmp_path, "a.xml.gz", gzip.compress(text.encode()))
    assert (document.id, document.iri) == ("10.1234/a<b>#c", "https://doi.org/10.1234/a%3Cb%3E%23c")


def test_tei_takes_its_own_doi_and_not_a_cited_one(tmp_path):
    document = one(tmp_path, "a.tei.xml", TEI)
    assert (document.id, sentences(document)) == ("10.1234/tei", ["T", "We used R.", "Then none.", "A note."])


def test_an_external_entity_is_not_read(tmp_path):
    (tmp_path / "private.txt").write_text("PRIVATE")
    text = f'<!DOCTYPE article [<!ENTITY e SYSTEM "{tmp_path}/private.txt">]>'
    text += "<article><body><p>a&e;b</p></body></article>"
    assert one(tmp_path, "a.xml", text).text == "a b"


def test_a_pdf_has_its_lines_joined_and_its_footnotes_apart(tmp_path):
    lines = ["All of the sta-", "tistics were done with E-", "Prime 2. Nothing else", "was used"]
    page = pdf(*((700 - 12 * at, line) for at, line in enumerate(lines)), (100, "1 A note on R."))
    found = [" ".join(each.split()) for each in sentences(one(tmp_path, "a.pdf", page))]
    assert found == [
        "All of the statistics were done with E-Prime 2.",
        "Nothing else was used",
        "1 A note on R.",
    ]


def test_plain_text_leaves_out_references_but_not_the_appendix(tmp_path):
    text = "See doi:10.1/x here.\n\nWe used R.\n\nReferences\n\n1. Stata manual.\n\nAppendix A\n\nAlso SAS.\n"
    document = one(tmp_path, "a.txt", text)
    assert sentences(document) == ["See doi:10.1/x here.", "We used R.", "Appendix A", "Also SAS."]
    assert document.iri.startswith("urn:kgtool:document:")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_doi_on_a_line_of_its_own_is_the_identity(tmp_path, line_end):
    document = one(tmp_path, "a.txt", "Title\n\nhttps://doi.org/10.1234/X\n\nText.".replace("\n", line_end))
    assert (document.id, len(document.sentences)) == ("10.1234/x", 3)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.xml", TEI[:200].encode(), "not well-formed"),
        ("other.xml", b"<html/>", "neither a JATS"),
        ("cut.pdf", b"%PDF-1.4 nothing", "cannot be opened"),
        ("scan.pdf", pdf(), "no text"),
        ("program.txt", b"MZ\0\0\0\x01" * 9, "text"),
    ],
)
def test_a_bad_file_is_named_and_loses_nothing_else(articles, name, content, cause):
    (articles / name).write_bytes(content)
    documents, [problem] = read(articles)
    assert len(documents) == 3
    assert name in problem
    assert cause in problem


def test_abbreviations_and_brackets_do_not_end_sentences():
    parts = [
        "We used SPSS v. 22 (SPSS Inc. Chicago, U.S.A.) as in Fig. 2 of Lee et al. 2010.",
        "It is\nwritten in R.",
        "The macro is by A. F. Hayes.[3]",
        "edgeR was not used.",
    ]
    text = " ".join(parts)
    assert [text[start:end] for start, end in split_sentences(text)] == parts


@settings(max_examples=100)
@given(st.lists(st.sampled_from([*"aB.( )\n\r\f1", "et al.", "x" * 900])).map("".join))
def test_sentences_are_short_and_hold_all_the_text_once(text):
    spans = list(split_sentences(text))
    assert "".join("".join(text[start:end] for start, end in spans).split()) == "".join(text.split())
    assert all(0 < end - start <= LONGEST_SENTENCE for start, end in spans)


@pytest.mark.parametrize("name", ["out.brat", "out.somd"])
def test_annotations_survive_writing_and_reading(tmp_path, corpus, name):
    [original], _ = read(corpus)
    write_results(tmp_path / name, [original])
    [again], skipped = read(tmp_path / name / ("examples.txt" if "brat" in name else "subtask3.data.txt"))
    assert (annotations(again), skipped) == (annotations(original), [])
    assert len({each.type for each in original.relations}) == 11
    with pytest.raises(kgtool.KgtoolError, match="exists already"):
        write_results(tmp_path / name, [original])


def test_a_corpus_survives_loading_and_export_as_triples(tmp_path, corpus, store):
    kgtool.load(corpus, name="gold")
    kgtool.export("gold", tmp_path / "gold.ttl")
    [original], _ = read(corpus)
    for source in ("gold", tmp_path / "gold.ttl"):
        with open_documents(source, StoreFolder(store)) as documents:
            [again] = documents
        assert (again.mentions, again.relations) == (original.mentions, original.relations)
    assert kgtool.check("gold").findings == []


def test_triples_in_the_published_model_need_no_sentence_offsets(turtle, store):
    file = turtle("""
        :paper a nif:Context .
        :sentence10 a nif:Sentence, nif:Context ; nif:broaderContext :paper ; nif:isString "Then SAS 9." .
        :sentence9 a nif:Sentence ; nif:broaderContext :paper ; nif:isString "First." .
        :sas a nif:Phrase ; nif:referenceContext :sentence10 ; nif:anchorOf "SAS" ; its:taIdentRef :program ;
            nif:beginIndex "5"^^xsd:nonNegativeInteger ; nif:endIndex 8 ;
            its:taClassRef sms:Application, sms:Allusion ; sms:referredToByVersion :nine .
        :nine nif:referenceContext :sentence10 ; nif:anchorOf "9" ; nif:beginIndex 9 ; nif:endIndex 10 ;
            its:taClassRef sms:Version .
        :bad nif:referenceContext :sentence9 ; nif:anchorOf "R" ; nif:beginIndex 0 ; nif:endIndex 1 ;
            its:taClassRef sms:Application .""")
    with open_documents(file, StoreFolder(store)) as documents:
        [document], [problem] = documents, documents.skipped
    assert document.text == "First.\nThen SAS 9."
    assert annotations(document) == (
        [("SAS", "Application_Mention"), ("9", "Version")],
        [("Version_of", 1, 0)],
    )
    assert "bad" in problem


def test_a_bad_line_of_annotations_loses_only_itself(tmp_path):
    (tmp_path / "a.txt").write_text("We used SAS 9.")
    lines = ["R1\tVersion_of Arg1:T2 Arg2:T1", "T1\tApplication_Usage 8 11\tSAS", "T2\tVersion 11 12\t9"]
    (tmp_path / "a.ann").write_text("\n".join(lines))
    (tmp_path / "b.data.txt").write_text("We used SAS\nAnd R\n")
    (tmp_path / "b.labels.txt").write_text("O O\nO B-ProgrammingEnvironment_Usage\n")
    documents, skipped = read(tmp_path)
    assert [[each.text for each in document.mentions] for document in documents] == [["SAS"], ["R"]]
    assert [each.split(":")[0].rpartition("/")[2] for each in skipped] == [
        "a.ann, line 3",
        "a.ann, line 1",
        "b.labels.txt, line 1",
    ]


def test_an_archive_brings_its_split_and_links(tmp_path):
    link = {"mention": "SAS", "link": "SAS_01", "paper_id": "x/PMC1", "sentence": "We used SAS.", "beg": 8}
    files = {
        "train_devel_test_split.json": json.dumps({"train": ["PMC1"], "test": ["PMC2"]}),
        "Linking/artifacts.json": json.dumps([link]),
        **{f"texts/PMC{n}.txt": "We used SAS." for n in (1, 2)},
        **{f"texts/PMC{n}.ann": "T1\tApplication_Usage 8 11\tSAS\n" for n in (1, 2)},
    }
    for name, text in files.items():
        (tmp_path / "corpus" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "corpus" / name).write_text(text)
    with tarfile.open(tmp_path / "corpus.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "corpus", "corpus")
    [document], _ = read(tmp_path / "corpus.tar.gz", split="train")
    assert document.name == f"{tmp_path}/corpus.tar.gz/corpus/texts/PMC1.txt"
    assert document.mentions[0].identity == "urn:kgtool:software:somesci:SAS_01"


def test_somesci_and_the_shared_task_read_whole(shared_data):
    documents, skipped = read(shared_data / "somesci" / "somesci-brat.tar.gz", split="test")
    [somd], _ = read(shared_data / "somd2024" / "subtask1_test.labels.txt")
    software = [each for document in documents for each in document.mentions if each.is_software]
    assert (len(documents), len(software), len(somd.mentions), skipped) == (138, 515, 515, [])
    assert sum(bool(each.identity) for each in software) > 500


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_reference_list_is_left_out_up_to_the_next_real_heading(tmp_path, line_end):
    text = (
        "We did the following things.\n\n**References**\n\n1. Lee. ImageJ. Nature\nMethods\n9: 671.\n\n"
        "Code availability\n\nSee Bowtie.\n\nReferences\n\n2. MEGA6.\n"
    )
    found = sentences(one(tmp_path, "a.md", text.replace("\n", line_end)))
    assert found == ["We did the following things.", "Code availability", "See Bowtie."]


@pytest.mark.parametrize(
    ("front", "doi"),
    [
        ("PLoS ONE 17(12): e1. doi:10.1371/journal.\npone.1\nMore", "10.1371/journal.pone.1"),
        ("Our data are archived at\nhttps://doi.org/10.1234/data", None),
        ("Title\n\nhttps://doi.org/10.5281/zenodo.1", None),
        ("doi:10.1234/one\n\ndoi:10.1234/two", None),
    ],
)
def test_only_a_papers_own_doi_is_its_identity(tmp_path, front, doi):
    document = one(tmp_path, "a.txt", front)
    assert document.id == doi if doi else document.id.startswith("urn:")


def test_cells_and_raised_numbers_do_not_read_as_versions(tmp_path):
    body = "<p>Stata<sup>14</sup> per cm<sup>2</sup></p><table><tr><td>FlowJo</td><td>10</td></tr></table>"
    document = one(tmp_path, "a.xml", f"<article><body>{body}</body></article>")
    assert sentences(document) == ["Stata [14] per cm2", "FlowJo | 10 |"]
