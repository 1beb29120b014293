"""What an article says of a program that bears on its link: its address, and the language of a package."""

import re

from kgtool.formats.documents.document import Document, Mention
from kgtool.formats.documents.identities import squashed
from kgtool.formats.documents.words import words_in

#: How an article, an IRI or a definition tells each language.
_LANGUAGES = {
    "R": r"\bR\b|\bCRAN\b|(?i:bioconductor|r-project)",
    "Python": r"(?i:python|pypi)",
    "MATLAB": r"(?i:matlab|mathworks)",
    "Perl": r"(?i:\bperl\b|cpan)",
    "Stata": r"(?i:\bstata\b)",
}
_SOFTWARE = frozenset(["software", "package", "program", "programme", "toolbox", "toolkit", "plugin"])
_PACKAGE = r"(?:package|library|module|toolbox)s?"
_BEFORE = re.compile(rf"(\S+)[ -]{_PACKAGE},? [\"'‘“]?\Z")
_AFTER = re.compile(rf"[\"'’”]? (?:(\S+)[ -]{_PACKAGE}|{_PACKAGE} (?:in|for|of|from) (\w+))")
_ADDRESS = re.compile(r"(?:https?://)?(?:www\.)?((?:[a-z\d-]+\.)+[a-z]{2,})((?:/[\w.~=+-]*)*)", re.I | re.A)
_BROKEN_ADDRESS = re.compile(r"(?:[./-]\r?\n(?=[a-z\d])|\S)+")
#: Each of these has several addresses for one package.
_USUAL_ADDRESSES = (
    (r"cran\.[^/]+/(?:web/packages/|package=)([^/]+).*", r"cran.r-project.org/package=\1"),
    (r"bioconductor\.org/packages/(?:.+/html/)?([^/]+?)(?:\.html)?", r"bioconductor.org/packages/\1"),
    (r"pypi\.(?:python\.)?org/(?:pypi|project)/([^/]+).*", r"pypi.org/project/\1"),
)


def languages_in(text: str) -> set[str]:
    return {language for language, pattern in _LANGUAGES.items() if re.search(pattern, text)}


def stated_languages(document: Document, mention: Mention) -> set[str]:
    """As in "the R package X", "the X Python library" or "the X toolbox for MATLAB"."""
    before = _BEFORE.search(" ".join(document.text[max(0, mention.start - 40) : mention.start].split()) + " ")
    after = _AFTER.match(re.sub(r"\s+", " ", document.text[mention.end : mention.end + 60]))
    return languages_in(" ".join(word for cue in (before, after) if cue for word in cue.groups("")))


def is_called_software(document: Document, mention: Mention) -> bool:
    before, after = (
        document.text[max(0, mention.start - 20) : mention.start],
        document.text[mention.end : mention.end + 20],
    )
    return not _SOFTWARE.isdisjoint(word.lower() for word in words_in(before)[-1:] + words_in(after)[:1])


def whole_address(document: Document, address: Mention) -> str:
    """With its rest, where a line ends inside it."""
    found = _BROKEN_ADDRESS.match(document.text, address.start, address.end + 200)
    return "".join(found[0].split()) if found else address.text


def home_page(address: str, name: str) -> str:
    """The address up to the part that is the squashed name. Without such a part it may be anybody's page."""
    if not (found := _ADDRESS.match(address)):
        return ""
    host, path = found[1].lower(), found[2].rstrip("/.")
    for pattern, usual in _USUAL_ADDRESSES:
        if package := re.fullmatch(pattern, host + path):
            return f"https://{package.expand(usual)}" if squashed(package[1]) == name else ""
    steps = path.split("/")
    named = [
        at
        for at, step in enumerate(steps)
        if at and squashed(re.sub(r"\.(html?|php|git)$", "", step)) == name
    ]
    # The last, since a repository often has its owner's name.
    if named:
        return f"https://{host}{'/'.join(steps[: named[-1] + 1]).removesuffix('.git')}"
    return f"https://{host}/" if squashed(host.partition(".")[0]) == name else ""
