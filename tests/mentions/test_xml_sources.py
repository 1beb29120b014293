import pytest

from kgtool.formats.documents.xml_articles import read_xml_articles

ELSEVIER = """<article xmlns="http://www.elsevier.com/xml/ja/dtd"
xmlns:ce="http://www.elsevier.com/xml/common/dtd">
<item-info><ce:doi>10.1016/J.X.1</ce:doi><ce:copyright year="2019">The Authors</ce:copyright></item-info>
<ce:floats><ce:table><ce:label>Table 1</ce:label><tgroup><row><entry>Stata</entry><entry>12</entry></row>
</tgroup>
</ce:table></ce:floats>
<head><ce:title>Voles</ce:title><ce:abstract><ce:simple-para>They dig.</ce:simple-para></ce:abstract>
</head>
<body><ce:sections><ce:section><ce:label>2</ce:label><ce:section-title>Methods</ce:section-title>
<ce:para>We used SPSS<ce:cross-ref
refid="bib7"><ce:sup>7</ce:sup></ce:cross-ref> and R<ce:hsp/>4.1<ce:cross-ref
refid="fn1"><ce:sup>1</ce:sup></ce:cross-ref>.</ce:para></ce:section></ce:sections></body>
<tail><ce:bibliography><ce:other-ref>The GIMP manual</ce:other-ref></ce:bibliography></tail></article>"""
RESPONSE = """<full-text-retrieval-response><coredata><doi>10.1016/j.x.1</doi><title>Voles</title>
<publicationName>Burrows</publicationName><coverDate>2020-01-31</coverDate>
<description>They dig.</description>
</coredata>{}</full-text-retrieval-response>"""
SOFTCITE = """<teiCorpus xmlns="http://www.tei-c.org/ns/1.0"><teiHeader/><TEI><teiHeader><fileDesc>
<titleStmt><title>Zorblix at work</title></titleStmt><sourceDesc><idno DOI="10.1234/z"/></sourceDesc>
</fileDesc>
</teiHeader><text><body><p>Mice   slept.</p><p>We used <rs type="software" xml:id="0%s">Zorblix
  <hi>Pro</hi></rs> v<rs type="version" corresp="#0%s">2.1</rs>.</p></body></text></TEI>
<TEI><teiHeader/><text><body><p>Nothing was used.</p></body></text></TEI></teiCorpus>"""


def read(tmp_path, xml):
    (tmp_path / "a.xml").write_text(xml)
    return read_xml_articles(tmp_path / "a.xml")


@pytest.mark.parametrize(
    ("xml", "facts"),
    [
        (ELSEVIER, (2019, "")),
        (RESPONSE.format(f"<originalText>{ELSEVIER}</originalText>"), (2020, "Burrows")),
    ],
    ids=["bare", "wrapped"],
)
def test_elsevier_gives_its_text_once_and_without_references(tmp_path, xml, facts):
    [article] = read(tmp_path, xml)
    assert article.text.split("\n\n") == [
        "Voles",
        "They dig.",
        "Methods",
        "We used SPSS [7] and R 4.1.",
        "Stata | 12 |",
    ]
    assert (article.id, article.year, article.journal) == ("10.1016/j.x.1", *facts)


def test_elsevier_without_full_text_gives_the_abstract_and_says_so(tmp_path):
    [article] = read(tmp_path, RESPONSE.format(""))
    assert (article.text, article.left_out[0][0]) == ("Voles\n\nThey dig.", "Bodies that the XML lacks")


def test_a_dtd_is_never_opened(tmp_path):
    (dtd := tmp_path / "a.dtd").write_text("<!broken")
    [article] = read(tmp_path, f'<!DOCTYPE article SYSTEM "{dtd}"><article><body>A&ndash;B</body></article>')
    assert article.text == "A–B"


def test_softcite_is_an_annotated_corpus(tmp_path):
    first, second = read(tmp_path, SOFTCITE)
    assert (first.id, first.text) == ("10.1234/z", "Mice slept.\n\nWe used Zorblix Pro v2.1.")
    assert [first.text[each.start : each.end] for each in first.mentions] == ["Zorblix Pro", "2.1"]
    assert [(each.type, each.source, each.target) for each in first.relations] == [("Version_of", 1, 0)]
    assert (second.annotated, second.names_only, second.mentions) == (True, True, ())
