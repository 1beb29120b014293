"""Small files in other people's formats, which several tests read or damage."""

import json

from kgtool.formats.gnd import GNDO
from kgtool.namespaces import GND

JATS = """<!DOCTYPE article PUBLIC "-//NLM//DTD JATS" "absent.dtd">
<article><front><article-meta><article-id pub-id-type="pmc">77</article-id>{doi}
<title-group><article-title>On <italic>mice</italic></article-title></title-group>
<abstract><p>Short&nbsp;one.</p></abstract></article-meta></front>
<body><sec><title>Methods</title><p>We used<fig><label>Fig 1</label><caption><p>A plot.</p></caption></fig>
 SPSS<sup><xref ref-type="bibr">12</xref></sup> and R<xref ref-type="fn">1</xref><fn><p>A note.</p></fn>
 [<xref ref-type="bibr">3</xref>].</p></sec></body>
<back><ref-list><ref><mixed-citation>Stata manual</mixed-citation></ref></ref-list></back></article>"""
TEI = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc><titleStmt><title>T</title></titleStmt>
<sourceDesc><biblStruct><idno type="DOI">10.1234/Tei</idno></biblStruct></sourceDesc></fileDesc></teiHeader>
<text><body><p><s>We used<note place="foot">A note.</note> R.</s><s>Then none.</s></p></body>
<back><listBibl><biblStruct><idno type="DOI">10.9999/other</idno>Stata</biblStruct></listBibl>
</back></text></TEI>"""
MARC = """<?xml version='1.0' encoding='UTF-8'?>
<!-- exported -->
<m:collection xmlns:m="http://www.loc.gov/MARC21/slim">
 <m:record>
  <m:leader>00000nam a2200000 c 4500</m:leader>
  <m:controlfield tag="001">b1</m:controlfield>
  <m:controlfield tag="008">240101s2024    gw            000 0 ger d</m:controlfield>
  <m:datafield tag='245' ind1='1' ind2='0'>
    <m:subfield code="a">&lt;&lt;Die&gt;&gt; Bienen :</m:subfield>
    <m:subfield code="b">ein Buch /</m:subfield></m:datafield>
  <m:datafield tag="520" ind1=" " ind2=" "><m:subfield code="a">Vom Honig.</m:subfield></m:datafield>
  <m:datafield tag="650" ind1=" " ind2="7"><m:subfield code="8">1\\p</m:subfield>
    <m:subfield code="0">(DE-588)1-1</m:subfield></m:datafield>
  <m:datafield tag="689" ind1="0" ind2="0"><m:subfield code="0">(DE-588)2-2</m:subfield></m:datafield>
  <m:datafield tag="883" ind1="0" ind2=" "><m:subfield code="8">1\\p</m:subfield></m:datafield>
  <m:datafield tag="900" ind1=" " ind2=" "><m:subfield code="a">local</m:subfield></m:datafield>
 </m:record>
 <m:record>
  <m:leader>00000nam a2200000 c 4500</m:leader>
  <m:controlfield tag="001">b2</m:controlfield>
  <m:datafield tag="245" ind1="1" ind2="0"><m:subfield code="a">Schiffe</m:subfield></m:datafield>
 </m:record>
</m:collection>
"""

GND_SUBJECTS = [
    {"Code": "gnd:1-9", "Name": "Gera\u0308t", "Alternate Name": ["Apparat"], "Definition": "Ein Ding"},
    {"Code": "gnd:2-X", "Name": "Lupe (Optik)", "Related Subjects": ["Gerät", "Unbekannt"]},
]
GND_TURTLE = f"""@prefix g: <{GNDO.iri}> .
<http://d-nb.info/gnd/1-9> g:preferredNameForTheSubjectHeading "Gera\u0308t"; g:variantName "Apparat";
    g:definition "Ein Ding"@de; <https://d-nb.info/standards/elementset/dnb#deprecatedUri> "{GND}3-5" .
<{GND}2-X> g:preferredNameForTheSubjectHeading "Lupe (Optik)"; g:broaderTermGeneric <{GND}1-9> .
"""


def authority_record(*fields, leader="00000nz"):
    def subfields(text):
        return "".join(f'<subfield code="{part[0]}">{part[1:]}</subfield>' for part in text.split("$")[1:])

    body = "".join(f'<datafield tag="{field[:3]}">{subfields(field)}</datafield>' for field in fields)
    return f"<record><leader>{leader}</leader>{body}</record>\n"


GND_RECORDS = [
    authority_record("035$a(DE-588)1-9$z(DE-588)3-5", "150$aGera\u0308t", "450$aApparat", "677$aEin Ding"),
    authority_record(
        "035$a(DE-101)77", "035$a(DE-588)2-X", "150$aLupe$gOptik", "550$0(DE-588)1-9$aGerät$4obge"
    ),
]
GND_FORMS = {
    "subjects.json": json.dumps(GND_SUBJECTS),
    "subjects.ttl": GND_TURTLE,
    "collection.xml": f'<collection xmlns="http://www.loc.gov/MARC21/slim">{"".join(GND_RECORDS)}</collection>',
    "oai": f"<list>{''.join(f'<record><metadata>{text}</metadata></record>' for text in GND_RECORDS)}</list>",
}


def pdf(*lines):
    """One page, with each text at its height and, if they follow, its left edge and size."""

    def placed(height, text, left=50, size=10):
        return f"BT /F {size} Tf {left} {height} Td ({text}) Tj ET\n"

    stream = "".join(placed(*line) for line in lines)
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
        f"<</Length {len(stream)}>>stream\n{stream}endstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    body = "".join(f"{number} 0 obj {each} endobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer <</Root 1 0 R>>\n%%EOF".encode()
