"""Text that is not Unicode. Its bytes do not say which letters they mean, so a doubtful file is refused."""

import re
from pathlib import Path

import chardet

from kgtool.errors import InputError

_WESTERN = "cp1252"
_OTHER_PAGES = ("cp1250", "cp1251", "cp1253", "cp1254", "cp1257", "mac-roman", "cp850", "cp932", "gb18030")
# Not what the code pages for Latin script agree on, or differ on by a rare letter; also DOS and Mac letters.
_DISPUTED = re.compile("[^\0-\x7fäöüÄÖÜßéÉóàï‘’“”–—…•€°µ±×©®™§«»·²\xa0\xad]|[€”…][a-z]")
# Disputed letters where Western languages put them. Few other texts have none but these.
_WESTERN_SPELLING = re.compile(
    r"[âçëíîôúåÁÀÇÍÚÅ]|á(?!e)|ñ[aeiouáéíó]|ã[oe]|õe|[èê](?=[bcdglmnprstv]{1,2}e|[st]\b)"
    r"|£(?=\d)|(?<![a-zA-Z])[¼½¾](?![a-z])"
)
_CLEARLY_BETTER = 1.5
_PARTLY_UTF8 = re.compile("Ã[¡-¿]|â€")
_ACCENTED_WORD = re.compile(rb"(?<![a-zA-Z])[a-zA-Z]*+[\x80-\xff][a-zA-Z\x80-\xff]*+")
_SAMPLE_LINES = 2000
SAVE_AS_UTF8 = "Save it as UTF-8 (in Excel: CSV UTF-8, or xlsx)."


def western_text(data: bytes, path: Path) -> str:
    """`data` as Windows-1252, unless another code page may be meant."""
    text = data.decode(_WESTERN, "replace")
    if found := re.search("\ufffd", text) or _PARTLY_UTF8.search(text):
        cause = "the text is neither Unicode nor Windows-1252 throughout"
    elif (found := _DISPUTED.search(text)) and (rival := _rival(data)):
        word = next(each[0] for each in _ACCENTED_WORD.finditer(data) if each.end() > found.start())[:60]
        readings = " or ".join(
            dict.fromkeys(repr(word.decode(page, "replace")) for page in (_WESTERN, rival))
        )
        cause = f"the text is not Unicode, and its code page is unclear: it may say {readings}"
    else:
        return text
    raise InputError(path, cause, line=text.count("\n", 0, found.start()) + 1, remedy=SAVE_AS_UTF8)


def _rival(data: bytes) -> str | None:
    """A code page that reads the text differently, and that chardet finds likely enough."""
    sample = b"\n".join([line for line in data.splitlines() if not line.isascii()][:_SAMPLE_LINES])
    western = sample.decode(_WESTERN)
    scores = {
        str(guess["encoding"]): guess["confidence"]
        for guess in chardet.detect_all(
            sample, ignore_threshold=True, include_encodings=(_WESTERN, *_OTHER_PAGES)
        )
        if guess["encoding"]
    }
    rivals = [page for page in scores if sample.decode(page, "replace") != western]
    own = max((score for page, score in scores.items() if page not in rivals), default=0)
    # From one or two words, chardet often takes Czech or Romanian for a Western language.
    margin = 1 + 2 / len(set(_ACCENTED_WORD.findall(sample))) ** 2
    if not _DISPUTED.search(_WESTERN_SPELLING.sub("a", western)):
        margin = 1 / _CLEARLY_BETTER
    return next((page for page in rivals if scores[page] * margin >= own), None)
