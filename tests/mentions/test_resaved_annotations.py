import unicodedata

import pytest

import kgtool
from kgtool.formats.documents.reader import DocumentReader

TEXT = "Müller 😀\n\nWe used SPSS 22.\nThen Gödel and R.\n"
WORDS = ["SPSS", "Gödel", "R"]
FORMS = {
    "clean": TEXT,
    "CRLF": TEXT.replace("\n", "\r\n"),
    "decomposed": unicodedata.normalize("NFD", TEXT),
    "all that Windows and a Mac add": "\ufeff" + unicodedata.normalize("NFD", TEXT).replace("\n", "\r\n"),
}


def standoff(text):
    words = [word if word in text else unicodedata.normalize("NFD", word) for word in WORDS]
    return "".join(
        f"T{number}\tApplication_Usage {text.index(word)} {text.index(word) + len(word)}\t{word}\n"
        for number, word in enumerate(words, 1)
    )


@pytest.mark.parametrize("saved", FORMS)
@pytest.mark.parametrize("annotated", [*FORMS, "UTF-16"])
def test_annotations_still_fit_a_text_that_was_saved_anew(tmp_path, annotated, saved):
    counted = FORMS.get(annotated) or FORMS[saved].replace("😀", "xx")
    (tmp_path / "a.TXT").write_bytes(FORMS[saved].encode())
    (tmp_path / "a.ANN").write_bytes(standoff(counted).encode())
    with DocumentReader([tmp_path / "a.TXT"]) as reader:
        [document] = reader
    assert not reader.skipped
    selected = [document.text[each.start : each.end] for each in document.mentions]
    assert [unicodedata.normalize("NFC", each) for each in selected] == WORDS


def test_an_edited_text_is_not_loaded_as_one_without_software(tmp_path):
    (tmp_path / "a.txt").write_bytes(f"A new title\n{TEXT}".encode())
    (tmp_path / "a.ann").write_bytes(standoff(TEXT).encode())
    with pytest.raises(kgtool.InputError, match="only 0 of its 3 annotations"):
        kgtool.load(tmp_path / "a.txt", name="corpus")
